"""The command line of scripts/bench."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterable

from .context import Bench
from .measure import BenchError
from .programs import CORE, HELD_OUT, WIDER
from .sections import SECTIONS
from .tools import Heapscribe, Heaptrack

ROOT = Path(__file__).resolve().parents[2]
WORKLOAD_GROUPS = {"core": CORE, "wider": WIDER, "held-out": HELD_OUT,
                   **{w.name: [w] for w in CORE + WIDER + HELD_OUT}}


def _names_from(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
        return text.split(",")

    return parse


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description="Measures heapscribe beside heaptrack, in one run.",
        epilog="For a quick round of tuning: scripts/bench -s cpu -w lua,cc1plus --no-heaptrack")
    parser.add_argument("-s", "--sections", type=_names_from(SECTIONS), default=list(SECTIONS),
                        metavar="LIST", help=f"some of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("-w", "--workloads", type=_names_from(WORKLOAD_GROUPS),
                        default=["core", "wider", "held-out"], metavar="LIST",
                        help=f"some of {', '.join(WORKLOAD_GROUPS)} (default: all)")
    parser.add_argument("-r", "--rounds", type=int, default=3, metavar="N",
                        help="measurements of each time (default: 3)")
    parser.add_argument("--no-heaptrack", action="store_true", help="leave the system's out")
    parser.add_argument("--also-heaptrack", action="append", default=[], metavar="PATH",
                        help="show another heaptrack too")
    parser.add_argument("--build", type=Path, metavar="DIR",
                        help="measure this build as it is, and install nothing")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def _install_and_build() -> Path:
    script = ('source scripts/lib.sh && scripts/install-deps build bench && '
              '{ [[ -f $build/build.ninja ]] || configure "$build" -Dtests=false; } && '
              'compile "$build" && echo "$build"')
    done = subprocess.run(["bash", "-c", script], cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise BenchError("cannot build heapscribe")
    return Path(done.stdout.splitlines()[-1])


def _describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"Linux {platform.release()}, {' '.join(platform.libc_ver())}, "
            f"load {os.getloadavg()[0]:.1f}")


def _run(arguments: argparse.Namespace) -> None:
    build = arguments.build.resolve() if arguments.build else _install_and_build()
    heaptracks = ([] if arguments.no_heaptrack else ["heaptrack"]) + arguments.also_heaptrack
    chosen = dict.fromkeys(w for name in arguments.workloads for w in WORKLOAD_GROUPS[name])

    print(_describe_machine())
    print("Means are geometric. + marks the wider set: programs that the design did not come from.")
    print("* marks those that no tuning has looked at. Only the section 'cpu' runs them.")
    with tempfile.TemporaryDirectory(prefix="heapscribe-bench.") as folder:
        bench = Bench(Path(folder), Heapscribe(build), [Heaptrack(path) for path in heaptracks],
                      [workload for workload in chosen if workload not in HELD_OUT],
                      [workload for workload in chosen if workload in HELD_OUT], arguments.rounds)
        try:
            for section in dict.fromkeys(arguments.sections):
                SECTIONS[section](bench)
        finally:
            bench.targets.print()


def main() -> int:
    try:
        _run(_parse_arguments())
    except BenchError as error:
        print(f"bench: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
