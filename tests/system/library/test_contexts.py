"""Allocations are recorded from wherever they are made, on whatever stack."""

import signal

import pytest

from harness import LIBRARY, functions

from .support import MANY, assert_whole, count, library, program


def test_before_main_and_after_it(tracer):
    linked = program("contexts.c", "-Wl,--no-as-needed", library("lifetime_library.c"))
    report = tracer.run_unharmed([linked, "start_and_exit"]).report()
    assert_whole(report, in_preinit=2, in_library_constructor=1, in_constructor=2, in_atexit=2,
                 in_destructor=2, in_library_destructor=2)
    assert report.totals["live_blocks"] == 0


def test_settings_hold_for_an_allocation_before_the_c_library_starts(trace):
    run = trace([program("contexts.c"), "start_and_exit"], output="chosen.hst")
    assert run.trace.name == "chosen.hst"
    assert run.report()["process"]["command"] == run.command


@pytest.mark.parametrize("scenario", ["phdr_callback", "signal_handler", "alternate_stack",
                                      "tls_destructor", "after_main_thread_ended",
                                      "inside_getattr"])
def test_in_callbacks_handlers_and_destructors(tracer, scenario):
    report = tracer.run_unharmed([program("contexts.c"), scenario]).report()
    assert_whole(report, in_context=1000)
    assert report.allocated_by("in_context")["live_blocks"] == 0


def test_exit_while_other_threads_allocate(tracer):
    for _ in range(5):
        run = tracer.run_unharmed([program("contexts.c"), "exit_beside_busy_threads"])
        assert_whole(run.report(), in_context=1000)


@pytest.mark.parametrize("scenario", ["signal_handler", "alternate_stack"])
def test_a_handler_s_stack_goes_on_into_what_it_interrupted(trace, scenario):
    report = trace([program("contexts.c"), scenario]).report()
    assert "raise_with" in functions(report.site("in_context"))


def interrupted(trace, scenario, **options):
    run = trace([program("interrupted.c"), scenario],
                preload=[LIBRARY, library("bump_allocator.c")], **options)
    assert run.stderr == ""
    return run


def test_a_handler_allocates_in_the_middle_of_malloc(trace):
    run = interrupted(trace, "handler_allocates")
    finished, handled = map(int, run.stdout.split())
    assert_whole(run.report(), in_main_loop=finished, in_handler=handled, afterwards=1000)


def test_a_handler_jumps_out_of_malloc(trace):
    run = interrupted(trace, "handler_jumps_out")
    finished, handled = map(int, run.stdout.split())
    report = run.report()
    assert_whole(report, afterwards=1000)
    # Each jump may have cut a round short after its allocation.
    assert finished <= count(report, "in_main_loop") <= finished + handled


def test_a_handler_forks_in_the_middle_of_malloc(trace):
    run = interrupted(trace, "handler_forks")
    reports = run.reports()
    assert [count(report, "afterwards") for report in reports] == [1000] * 11
    assert all(report["complete"] for report in reports)


def test_a_handler_exits_in_the_middle_of_malloc(trace):
    for _ in range(5):
        assert_whole(interrupted(trace, "handler_exits", status=signal.SIGALRM).report())


def test_more_stacks_than_any_cache_holds_each_keep_their_own_blocks(trace):
    sites = trace([program("many_stacks.c")]).report().sites_of("step")
    assert len(sites) == 8192
    for site in sites:
        bits = [name == "one" for name in functions(site) if name in ("zero", "one")]
        path = sum(bit << index for index, bit in enumerate(bits))
        assert (len(bits), site["allocations"], site["allocated_bytes"]) == (13, 6, 6 * path)


@pytest.mark.parametrize("flags", [
    "-no-pie", "-O2 -fomit-frame-pointer", "-O0", "-fuse-ld=gold", "-Wl,-z,noseparate-code",
    "-Wl,-z,max-page-size=0x200000", "-Wl,--no-eh-frame-hdr"])
def test_stacks_are_whole_however_the_program_was_built(trace, flags):
    report = trace([program("steady.c", *flags.split(), "-fno-ipa-cp"), 5, 3]).report()
    assert_whole(report, work=5)
    # Without the index of its unwind data a stack may be cut, but never wrong.
    whole = ["work", "descend", "descend", "descend", "main"]
    found = functions(report.site("work"))[:5]
    assert found == (whole[:len(found)] if "eh-frame" in flags else whole)


BAD_FRAMES = ["generated_code", "frame_beyond_the_stack", "frame_of_no_size", "frame_misaligned",
              "wild_frame_pointer", "frame_pointer_saved_far_away", "wild_expression",
              "false_signal_frame"]


@pytest.mark.parametrize("scenario", ["smallest_thread_stack", "fibers", "fibers_in_a_new_thread",
                                      *BAD_FRAMES])
def test_an_odd_stack_is_walked_as_far_as_is_safe(tracer, scenario):
    report = tracer.run_unharmed([program("odd_stacks.c", "-Wl,-z,now"), scenario]).report()
    assert_whole(report, on_odd_stack=2 * MANY // 100 if scenario in BAD_FRAMES else MANY)
    for site in report.sites_of("on_odd_stack"):
        assert functions(site)[1] == ("fiber_main" if "fibers" in scenario else "allocate")
        assert len(site["stack"]) < 16


def test_a_thousand_threads_at_once(trace):
    run = trace([program("many_threads.c"), 1, 1000])
    assert run.stderr == ""
    assert_whole(run.report(), in_thread=3000)


def test_threads_that_have_ended_cost_no_memory(trace):
    # Even the shorter run must fill buffers: the compressors are made on first use.
    few, many = (trace([program("many_threads.c"), waves, 4], env={"MALLOC_ARENA_MAX": 1})
                 for waves in (1500, 6000))
    assert_whole(many.report(), in_thread=72_000)
    assert int(many.stdout) - int(few.stdout) < 4096
