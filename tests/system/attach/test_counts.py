"""Every way to allocate is counted once, whether the entries are patched at the start or later."""

import pytest

from harness import LIBRARY, compile_program, run
from library.support import ALLOCATORS, count, program
from library.test_entry_points import OPERATORS, assert_each_c_function_once, figures

from .allocators import linked_in
from .support import WAITS_FIRST, attached_run, attaches

LINKED_IN = ["jemalloc", "tcmalloc", pytest.param("mimalloc", marks=pytest.mark.slow)]
SCENARIOS = [("entry_points.c", "portable"), ("operators.cpp", "every_operator"),
             ("operators.cpp", "out_of_memory")]
each_scenario = pytest.mark.parametrize("source, scenario", SCENARIOS,
                                        ids=[name for _, name in SCENARIOS])
# tcmalloc tells of each large block on stderr.
QUIET = {"TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD": 1 << 62}


def assert_exact(report, scenario, allocator):
    assert report["complete"]
    assert [each["kind"] for each in report["misuse"] if each["kind"] != "failed"] == []
    assert report["blind_spots"] == [] and not report.totals["unmatched_frees"]
    if scenario == "portable":
        assert_each_c_function_once(report, allocator)
    elif scenario == "every_operator":
        assert figures(report.allocated_under("every_operator")) == (12, 1200, 0)
        assert [count(report, name) for name in OPERATORS] == [1] * 12
    else:
        assert (count(report, "after_failure"), count(report, "in_new_handler")) == (12, 12)


def skip_what_aborts(allocator, scenario):
    if (allocator, scenario) == ("mimalloc", "out_of_memory"):
        pytest.skip("built as C, mimalloc aborts where it should throw")


@each_scenario
@pytest.mark.parametrize("allocator", LINKED_IN)
def test_preloaded_with_the_allocator_linked_in(trace, allocator, source, scenario):
    skip_what_aborts(allocator, scenario)
    command = [program(source, WAITS_FIRST, *linked_in(allocator)), scenario]
    traced = trace(command, input="\n")
    assert traced.stdout == run(command, input="\n").stdout
    assert_exact(traced.report(), scenario, allocator)
    assert traced.report()["caveats"] == []


@attaches
@each_scenario
@pytest.mark.parametrize("allocator", LINKED_IN)
def test_attached_with_the_allocator_linked_in(tmp_path, allocator, source, scenario):
    skip_what_aborts(allocator, scenario)
    built = program(source, WAITS_FIRST, *linked_in(allocator))
    assert_exact(attached_run(tmp_path, built, scenario, env=QUIET)[0], scenario, allocator)


@attaches
@each_scenario
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_attached_with_a_shared_allocator(tmp_path, allocator, source, scenario):
    skip_what_aborts(allocator, scenario)
    env = {**QUIET, "LD_PRELOAD": ":".join(ALLOCATORS[allocator]) or None}
    report, _ = attached_run(tmp_path, program(source, WAITS_FIRST), scenario, env=env)
    assert_exact(report, scenario, allocator)


@each_scenario
@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc", "mimalloc"])
def test_an_allocator_that_is_preloaded_first(trace, allocator, source, scenario):
    skip_what_aborts(allocator, scenario)
    traced = trace([program(source, WAITS_FIRST), scenario], input="\n",
                   preload=[*ALLOCATORS[allocator], LIBRARY])
    assert_exact(traced.report(), scenario, allocator)


@attaches
def test_failures_add_nothing_and_keep_the_old_block(tmp_path):
    report, _ = attached_run(tmp_path, program("entry_points.c", WAITS_FIRST), "everything")
    assert figures(report.allocated_by("fail_to_allocate")) == (1, 109, 109)
    assert figures(report.allocated_by("use_pvalloc")) == (1, 4096, 0)


@pytest.mark.parametrize("is_attached", [False, pytest.param(True, marks=attaches)])
def test_jemallocs_own_functions(trace, tmp_path, is_attached):
    built = compile_program("library/mallocx.c", WAITS_FIRST, *linked_in("jemalloc"))
    report = (attached_run(tmp_path, built)[0] if is_attached
              else trace([built], input="\n").report())
    assert figures(report.allocated_by("use_malloc")) == (1, 70, 0)
    assert figures(report.allocated_by("use_mallocx")) == (5, 1500, 0)
    assert figures(report.allocated_by("use_rallocx")) == (1, 5000, 5000)
