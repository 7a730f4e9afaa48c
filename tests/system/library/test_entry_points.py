"""Every way to allocate is counted once, at its caller, whichever allocator is underneath."""

import pytest

from harness import LIBRARY, PROGRAMS, functions

from .support import ALLOCATORS, assert_whole, library, program

C_BYTES = {
    "use_malloc": 101, "use_malloc_zero": 0, "use_malloc_huge": 64 << 20, "use_calloc": 102,
    "use_realloc_null": 103, "use_reallocarray_null": 104, "use_memalign": 105,
    "use_aligned_alloc": 256, "use_posix_memalign": 106, "use_valloc": 107,
    "use_realloc_to_zero": 108,
}
OPERATORS = [prefix + form for prefix in ("", "array_") for form in
             ("plain", "sized", "no_throw", "aligned", "aligned_sized", "aligned_no_throw")]

OTHER_ALLOCATORS = [name for name in ALLOCATORS if name != "glibc"]
PLACES = [("glibc", "linked")] + [(name, how) for name in OTHER_ALLOCATORS
                                  for how in ("linked", "preloaded")]


def run_on(tracer, allocator, how, source, scenario):
    libraries = ALLOCATORS[allocator]
    if how == "preloaded":
        return tracer.run_unharmed([program(source), scenario], preload=[LIBRARY, *libraries])
    flags = [f"-Wl,--no-as-needed,-l:{name},--as-needed" for name in libraries]
    return tracer.run_unharmed([program(source, *flags), scenario])


def figures(site):
    return site["allocations"], site["allocated_bytes"], site["live_bytes"]


def assert_each_c_function_once(report, allocator):
    expected = {name: (1, size, 0) for name, size in C_BYTES.items()}
    if allocator == "mimalloc":  # Its realloc(p, 0) gives a new block.
        expected["use_realloc_to_zero"] = (2, 108, 0)
    assert {name: figures(report.allocated_by(name)) for name in C_BYTES} == expected
    assert figures(report.allocated_by("use_realloc")) == (3, 200030, 20)
    assert figures(report.allocated_under("use_strdup")) == (1, 8, 0)


@pytest.mark.parametrize("allocator, how", PLACES)
def test_c_functions(tracer, allocator, how):
    report = run_on(tracer, allocator, how, "entry_points.c", "portable").report()
    assert_whole(report)
    assert_each_c_function_once(report, allocator)


def test_failures_add_nothing_and_keep_the_old_block(tracer):
    report = tracer.run_unharmed([program("entry_points.c"), "everything"]).report()
    assert figures(report.allocated_by("fail_to_allocate")) == (1, 109, 109)
    assert figures(report.allocated_by("use_pvalloc")) == (1, 4096, 0)
    assert_whole(report)


def assert_each_operator_once(report):
    assert_whole(report)
    assert figures(report.allocated_under("every_operator")) == (12, 1200, 0)
    for name in OPERATORS:
        assert functions(report.site(name))[:2] == [name, "every_operator"]


@pytest.mark.parametrize("allocator, how", PLACES)
def test_cxx_operators(tracer, allocator, how):
    assert_each_operator_once(
        run_on(tracer, allocator, how, "operators.cpp", "every_operator").report())


def test_cxx_operators_in_a_plugin_of_a_c_program(tracer):
    command = [program("c_host.c"), library("operators.cpp"), "every_operator"]
    assert_each_operator_once(tracer.run_unharmed(command).report())


@pytest.mark.parametrize("host", ["glibc", "jemalloc", "c_host"])
def test_new_handler_and_bad_alloc_work_and_recording_goes_on(tracer, host):
    if host == "c_host":
        run = tracer.run_unharmed([program("c_host.c"), library("operators.cpp"), "out_of_memory"])
    else:
        run = run_on(tracer, host, "preloaded", "operators.cpp", "out_of_memory")
    assert run.stdout.count("bad_alloc") == run.stdout.count("(nil)") == 6
    assert_whole(run.report(), after_failure=12, in_new_handler=12)


def test_jemallocs_own_functions(tracer):
    report = tracer.run_unharmed([program("mallocx.c", "-ljemalloc")]).report()
    assert_whole(report, use_malloc=1)
    assert figures(report.allocated_by("use_mallocx")) == (5, 1500, 0)
    assert figures(report.allocated_by("use_rallocx")) == (1, 5000, 5000)


# mimalloc has its own from 2.1.4 on, which the last of these imitates.
@pytest.mark.parametrize("allocator", [*ALLOCATORS, "own strdup"])
def test_copies_of_strings_are_counted_whoever_makes_them(trace, allocator):
    behind = ALLOCATORS[allocator] if allocator in ALLOCATORS else [
        library("copies.c", "-DALLOCATOR")]
    report = trace([program("copies.c")], preload=[LIBRARY, *behind]).report()
    assert_whole(report)
    assert figures(report.allocated_under("main")) == (2000, 1_501_000, 1_000_000)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_blocks_handed_between_threads_through_realloc_all_match(trace, allocator):
    report = trace([program("handoff.c")], preload=[LIBRARY, *ALLOCATORS[allocator]]).report()
    assert_whole(report, resize=400_000)
    assert report.allocated_by("resize")["live_blocks"] == 0


def test_an_allocator_that_may_not_be_patched_is_no_clean_empty_result(tracer):
    own = program("steady.c", PROGRAMS / "library/bump_allocator.c")
    run = tracer.run([own, "100"], patch=0)
    assert run.stdout == "done\n"
    assert "malloc" in run.report().warnings
