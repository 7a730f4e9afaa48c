"""A program that was built with a sanitizer runs as it does untraced, and keeps its sanitizer."""

import pytest

from .guests import HANG_SECONDS, slow, unharmed
from .support import assert_whole, program

# The harness's own options would switch off ASan's check of the order of libraries.
NO_OPTIONS = {"ASAN_OPTIONS": None}

BUILDS = {
    "address": ["-fsanitize=address"],
    "address with own options": ["-fsanitize=address", "-DOWN_OPTIONS"],
    "thread": ["-fsanitize=thread"],
    "leak": ["-fsanitize=leak"],
}
BUGS = [
    ("address", "overflow", 1, "heap-buffer-overflow"),
    ("address", "leak", 1, "detected memory leaks"),
    ("address with own options", "overflow", 55, "heap-buffer-overflow"),
    ("thread", "race", 66, "data race"),
    ("leak", "leak", 23, "detected memory leaks"),
]


def sanitized(build, compiler="gcc"):
    return program("sanitized.c", *BUILDS[build], compiler=compiler)


@pytest.mark.parametrize("build", BUILDS)
def test_each_block_is_counted(tracer, build):
    report = unharmed(tracer, [sanitized(build), "honest_work"], env=NO_OPTIONS).report()
    assert_whole(report, in_main=20000, in_thread=500, use_the_other_functions=4)
    for function in ("use_strdup", "use_strndup", "use_realpath"):
        figures = report.allocated_under(function)
        assert (figures["allocations"], figures["live_blocks"]) == (1, 0), function
    assert report["misuse"] == []


@pytest.mark.parametrize("settings, traces", [
    ({}, 1), ({"only": "other"}, 0), *slow(({"sample": "4K"}, 1), ({"snapshot": "exit"}, 1)),
], ids=["exact", "excluded", "sampled", "snapshot"])
@pytest.mark.parametrize("build", ["address", "thread", "leak"])
def test_an_empty_main(tracer, build, settings, traces):
    traced = unharmed(tracer, [sanitized(build), "nothing"], env=NO_OPTIONS, **settings)
    assert [report["complete"] for report in traced.reports()] == [True] * traces


@pytest.mark.parametrize("build, bug, status, finding", BUGS)
def test_the_sanitizer_still_finds_a_bug(trace, build, bug, status, finding):
    command = [sanitized(build), bug]
    assert finding in trace(command, preload=[], env=NO_OPTIONS, status=status).stderr
    traced = trace(command, env=NO_OPTIONS, status=status, timeout=HANG_SECONDS)
    assert finding in traced.stderr
    assert traced.report().totals["unmatched_frees"] == 0


@pytest.mark.parametrize("build", ["address", "thread", "leak"])
def test_clang_s_static_runtime_is_unharmed_and_the_report_admits_its_malloc(tracer, build):
    command = [sanitized(build, "clang"), "honest_work"]
    report = unharmed(tracer, command, env=NO_OPTIONS).report()
    assert "own_malloc" in report["blind_spots"] and "malloc" in report.warnings
