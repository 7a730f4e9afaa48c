"""What `run --keep` costs, and whether it holds its size through a billion events."""

import contextlib
import itertools
import json
import os
import time
from typing import Any

from .. import measure
from ..context import Bench
from ..measure import Command
from ..programs import compile_c
from ..results import Table
from ..tools import only_file, writing_into
from .endurance import EVENTS, check_disk

MIB = 1 << 20
KEEP = "64M"
POLL_SECONDS = 0.01


def _recording(bench: Bench, keep: str, events: int) -> Command:
    """The keeper is no child of the command, so its CPU time is not counted in."""
    return writing_into(bench.scratch, Command([
        bench.heapscribe.decoder, "run", "--keep", keep, "-o", bench.scratch / "endure.hst",
        compile_c("endure", bench.folder), str(events)]))


def _most_bytes_during(bench: Bench, command: Command) -> int:
    most = 0
    with measure.Running(command) as running:
        while not os.waitid(os.P_PID, running.process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            with contextlib.suppress(FileNotFoundError):
                status = (bench.scratch / "endure.hst").stat()
                most = max(most, status.st_size, status.st_blocks * 512)
            time.sleep(POLL_SECONDS)
        running.wait()
    return most


def _figures_and_seconds(bench: Bench) -> tuple[list[Any], float]:
    """The totals, and then the figures of each stack."""
    answer = bench.folder / "keep.json"
    usage = measure.run(Command(
        [bench.heapscribe.decoder, "report", "--json", only_file(bench.scratch)], stdout=answer))
    report = json.loads(answer.read_text())
    for varying in ("peak_time_us", "peak_rss_bytes"):
        del report["totals"][varying]
    return [report["totals"], *report["sites"]], usage.wall_seconds


def run(bench: Bench) -> None:
    check_disk(bench)
    keeps = ["all", KEEP]
    usages = measure.interleaved([_recording(bench, keep, EVENTS // 10) for keep in keeps],
                                 bench.rounds)
    table = Table("A billion events; the program's times are for a tenth as many", "--keep",
                  "program\nCPU s", "wall s", "most on\ndisk MiB", "report\nwall s")
    answers = []
    for keep, usage in zip(keeps, usages):
        most_mib = _most_bytes_during(bench, _recording(bench, keep, EVENTS)) / MIB
        figures, report_seconds = _figures_and_seconds(bench)
        answers.append(figures)
        table.row(keep, f"{usage.cpu_seconds:.2f}", f"{usage.wall_seconds:.2f}",
                  f"{most_mib:.1f}", f"{report_seconds:.2f}")

    at_most = bench.targets.at_most
    what = f"with --keep {KEEP}:"
    at_most(80, f"{what} MiB on disk", most_mib)
    at_most(3, f"{what} seconds to report", report_seconds)
    at_most(0, f"{what} totals or stacks that differ",
            sum(whole != kept for whole, kept in itertools.zip_longest(*answers)))
    at_most(1.05, f"{what} the program's CPU time over that without",
            usages[1].cpu_seconds / usages[0].cpu_seconds)
