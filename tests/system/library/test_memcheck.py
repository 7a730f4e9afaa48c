"""The totals equal those of valgrind's memcheck, which counts by other means."""

import re

import pytest

from benchmark.programs import INPUTS
from harness import run

from .support import program

SUMMARY = re.compile(
    r"in use at exit: (?P<live_bytes>\d+) bytes in (?P<live_blocks>\d+) blocks\n.*total heap "
    r"usage: (?P<allocations>\d+) allocs (?P<frees>\d+) frees (?P<allocated_bytes>\d+) bytes")


def assert_equal_to_memcheck(trace, command, **options):
    traced = trace(command, **options)
    checked = run(["valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", "--leak-check=no",
                   "--undef-value-errors=no", "--read-inline-info=no", *command],
                  cwd=traced.folder, timeout=600, **options)
    summary = SUMMARY.search(checked.stderr.replace(",", "")).groupdict()
    totals = traced.report().totals
    assert traced.stdout == checked.stdout
    assert {name: totals[name] for name in summary} == {
        name: int(figure) for name, figure in summary.items()}
    assert totals["unmatched_frees"] == 0


def test_every_c_entry_point(trace):
    assert_equal_to_memcheck(trace, [program("entry_points.c"), "portable"])


def test_every_cxx_operator(trace):
    assert_equal_to_memcheck(trace, [program("operators.cpp"), "every_operator"])


@pytest.mark.parametrize("rows", [2000, pytest.param(80000, marks=pytest.mark.slow)])
def test_sqlite(trace, rows):
    script = (INPUTS / "rows.sql").read_text().replace("80000", str(rows))
    assert_equal_to_memcheck(trace, ["sqlite3", "-batch", ":memory:"], input=script)


@pytest.mark.parametrize("rows", [500, pytest.param(20000, marks=pytest.mark.slow)])
def test_jq(trace, rows):
    script = (INPUTS / "group.jq").read_text().replace("20000", str(rows))
    assert_equal_to_memcheck(trace, ["jq", "-n", script])
