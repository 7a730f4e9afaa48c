"""A billion events with 100,000 live blocks, against a tenth as many. Each runs once."""

import json
import shutil
from typing import NamedTuple

from .. import measure
from ..context import Bench
from ..measure import BenchError, Command
from ..programs import compile_c
from ..results import Table, formatted
from ..tools import only_file

MB = 1_000_000
EVENTS = 1_000_000_000
LIVE_BLOCKS = 100_000
DISK_BYTES = 3 * EVENTS


class Costs(NamedTuple):
    trace_mb: float
    record_seconds: float
    record_mb: float
    report_seconds: float
    report_mb: float


def _costs_of(bench: Bench, events: int) -> Costs:
    program = Command([compile_c("endure", bench.folder), str(events)])
    recording, recording_bytes = measure.usage_and_peak_rss_bytes(
        bench.heapscribe.tracing(program, bench.scratch))
    trace, answer = only_file(bench.scratch), bench.folder / "endure.json"
    decoding, decoding_bytes = measure.usage_and_peak_rss_bytes(
        Command([bench.heapscribe.decoder, "report", "--json", trace], stdout=answer))
    trace_bytes = trace.stat().st_size
    trace.unlink()

    totals = json.loads(answer.read_text())["totals"]
    if (totals["allocations"] + totals["frees"], totals["live_blocks"]) != (events, LIVE_BLOCKS):
        raise BenchError(f"the trace of {events} events has other totals: {totals}")
    return Costs(trace_bytes / MB, recording.cpu_seconds, recording_bytes / MB,
                 decoding.cpu_seconds, decoding_bytes / MB)


def check_disk(bench: Bench) -> None:
    if shutil.disk_usage(bench.folder).free < DISK_BYTES:
        raise BenchError(f"a billion events need {DISK_BYTES // MB} MB in {bench.folder}; "
                         "TMPDIR chooses another place")


def run(bench: Bench) -> None:
    check_disk(bench)
    table = Table("Long runs: CPU time and peak RSS", "events", "trace\nMB", "traced\nprogram s",
                  "MB", "report\ns", "MB")
    costs = []
    for events in (EVENTS // 10, EVENTS):
        costs.append(_costs_of(bench, events))
        table.row(f"{events:,}", *formatted(costs[-1], [".0f", ".2f", ".1f", ".2f", ".1f"]))

    short, long = costs
    at_most = bench.targets.at_most
    at_most(100, "MB to decode a billion events", long.report_mb)
    what = "ten times the events:"
    at_most(11, f"{what} time to record", long.record_seconds / short.record_seconds)
    at_most(11, f"{what} time to decode", long.report_seconds / short.report_seconds)
    at_most(0, f"{what} more MB to record, rounded", round(long.record_mb - short.record_mb))
    at_most(0, f"{what} more MB to decode, rounded", round(long.report_mb - short.report_mb))
