"""The command line of scripts/test-outside-suites."""

import argparse
import subprocess
import sys
from pathlib import Path

from .catalog import SUITES, SuiteError
from .comparison import Comparison

ROOT = Path(__file__).resolve().parents[2]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/test-outside-suites",
        description="Runs other projects' tests of processes, signals, threads and descriptors, "
        "untraced and traced. Fails if one passes only untraced, or if a trace is unsound.",
        epilog="The tests run as an ordinary user, in namespaces with no network but loopback.")
    parser.add_argument("suites", nargs="*", metavar="SUITE[:PART]",
                        help=f"some of {', '.join(SUITES)} (default: all), "
                        "or one part, as in cpython:signal")
    arguments = parser.parse_args()
    for name in arguments.suites:
        if name.partition(":")[0] not in SUITES:
            parser.error(f"'{name}' is not one of {', '.join(SUITES)}")
    return arguments


def _install_and_build() -> Path:
    script = ('source scripts/lib.sh && scripts/install-deps build suites && configure "$build" && '
              'compile "$build" decoder/heapscribe preload/libheapscribe.so && echo "$build"')
    done = subprocess.run(["bash", "-c", script], cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise SuiteError("heapscribe could not be built")
    return Path(done.stdout.splitlines()[-1])


def _run_suite(choice: str, build: Path) -> bool:
    name, _, chosen_part = choice.partition(":")
    print(f"== {choice}", flush=True)
    suite = SUITES[name](build / "suites" / name)
    comparison = Comparison(suite, build)
    parts = suite.prepare()
    if chosen_part and chosen_part not in parts:
        raise SuiteError(f"{name} has no part '{chosen_part}'. It has: {' '.join(parts)}")
    for part in [chosen_part] if chosen_part else parts:
        comparison.compare(part)
        sys.stdout.flush()
    return comparison.conclude(choice)


def main() -> int:
    choices = _parse_arguments().suites or list(SUITES)
    try:
        build = _install_and_build()
        failed = [choice for choice in choices if not _run_suite(choice, build)]
    except SuiteError as error:
        print(f"test-outside-suites: error: {error}", file=sys.stderr)
        return 2
    if failed:
        print(f"test-outside-suites: failed: {' '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0
