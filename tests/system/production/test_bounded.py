"""Memory that stays flat however long the run."""

import json

import pytest

from harness import DECODER, LIBRARY, Report, run

from .support import program

# A sanitizer's own memory would hide the decoder's.
pytestmark = pytest.mark.library

SCRIPTS = {
    "file": '$traced HEAPSCRIBE_OUTPUT=t.hst "$@" && $decoder t.hst && rm t.hst',
    "pipe": '$traced HEAPSCRIBE_OUTPUT=fd:1 "$@" | $decoder -',
}


def peaks_kib(folder, way, count, sample):
    """Of the traced program, and of the decoder."""
    measured = "/usr/bin/time -f %M -o"
    output = run(["sh", "-c", SCRIPTS[way], "sh", program("long_run.c"), count], cwd=folder, env={
        "traced": f"{measured} tracer env LD_PRELOAD={LIBRARY} HEAPSCRIBE_SAMPLE={sample}",
        "decoder": f"{measured} decoder {DECODER} report --json",
    }).stdout
    report = Report(json.loads(output))
    assert report["complete"]
    assert report.allocated_by("in_busy_thread")["allocations"] == pytest.approx(
        count, rel=0.05 if sample else 0)
    return [int((folder / name).read_text()) for name in ("tracer", "decoder")]


@pytest.mark.parametrize("way, sample", [("file", 0), ("pipe", 0), ("file", 4096)])
def test_memory_is_flat_over_events_beside_an_idle_thread(tmp_path, way, sample):
    short = peaks_kib(tmp_path, way, 1_000_000, sample)
    long = peaks_kib(tmp_path, way, 5_000_000, sample)
    assert all(after - before < 3072 for before, after in zip(short, long)), (short, long)
