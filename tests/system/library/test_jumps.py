"""Leaving an allocation call without returning costs at most that event, and stacks may vanish."""

import pytest

from harness import PLAIN_DECODER, decode_json, run
from harness.target import MACHINE

from .guests import HANG_SECONDS, linked_to, slow, unharmed
from .support import assert_whole, count, library, program

JUMPS = 300
WAYS_AND_PLACES = [
    *((way, place) for way in ("siglongjmp", "exception")
      for place in ("main", "deeper", "shallower", "fiber")),
    ("siglongjmp", "thread"), ("pthread_exit", "thread"), ("cancellation", "thread"),
]


def jump(trace, way, moment, place, jumps=JUMPS, afterwards=1000, **settings):
    built = program("jumps.cpp", linked_to(library("lock_free_allocator.c")))
    traced = trace([built, way, moment, place, jumps, afterwards], timeout=3 * HANG_SECONDS,
                   **settings)
    assert traced.stderr == ""
    return traced


def assert_each_jump_costs_at_most_its_event(traced):
    returned, jumps = map(int, traced.stdout.split())
    report = traced.report()
    assert_whole(report, between_jumps=jumps, afterwards=1000)
    # A call that was left may or may not have been recorded.
    assert returned <= count(report, "interrupted_calls") <= returned + jumps
    assert report["misuse"] == []
    return jumps


@pytest.mark.parametrize("moment", ["any", *slow("in_allocator")])
@pytest.mark.parametrize("way, place", WAYS_AND_PLACES)
def test_hundreds_of_jumps(trace, way, place, moment):
    assert assert_each_jump_costs_at_most_its_event(jump(trace, way, moment, place)) == JUMPS


@pytest.mark.skipif(MACHINE != "x86_64", reason="only x86 lets a program step through itself")
@pytest.mark.slow
@pytest.mark.parametrize("way, place", [
    ("siglongjmp", "main"), ("siglongjmp", "deeper"), ("siglongjmp", "fiber"),
    ("exception", "main"), ("pthread_exit", "thread"),
])
def test_a_jump_at_each_instruction_of_the_hooks(trace, way, place):
    # Each frame that is kept adds instructions, and the time grows with their square.
    traced = jump(trace, way, "each_instruction", place, depth=8)
    assert assert_each_jump_costs_at_most_its_event(traced) > 100


@pytest.mark.parametrize("way, place", [("siglongjmp", "main"), ("cancellation", "thread")])
def test_jumps_in_a_sampled_run(trace, way, place):
    report = jump(trace, way, "any", place, afterwards=100_000, sample="4K").report()
    assert report["complete"]
    assert count(report, "afterwards") == pytest.approx(100_000, rel=0.2)


@pytest.mark.parametrize("way, place", [("siglongjmp", "idle_thread"), ("pthread_exit", "thread")])
def test_a_snapshot_does_not_wait_for_an_event_that_was_left(trace, way, place):
    traced = jump(trace, way, "in_allocator", place, jumps=24, snapshot="exit")
    assert not decode_json("leaks", traced.trace)["snapshot"]["partial"]


def decoder_peak_kib(traced):
    # The timeline needs no symbols, whose memory would hide that of the events.
    result = run(["time", "-f", "%M", PLAIN_DECODER, "timeline", traced.trace])
    return int(result.stderr.splitlines()[-1])


@pytest.mark.parametrize("way, moment, place", [
    ("siglongjmp", "any", "idle_thread"), ("siglongjmp", "in_allocator", "idle_thread"),
    *slow(*((way, moment, place) for way, place in WAYS_AND_PLACES
            for moment in ("in_allocator", "any"))),
])
def test_the_decoder_does_not_hoard_what_follows_a_jump(trace, way, moment, place):
    short, long = (decoder_peak_kib(jump(trace, way, moment, place, 60, afterwards))
                   for afterwards in (200_000, 3_000_000))
    # Keeping the events would take about twice this much.
    assert long - short < 4096


@pytest.mark.parametrize("scenario, removal", [
    *((scenario, "munmap") for scenario in
      ("shrinking_fiber", "shrinking_signal_stack", "shrinking_thread_stack",
       "handler_above_fibers", "coroutine_of_a_fiber")),
    ("handler_above_fibers", "mprotect"), ("coroutine_of_a_fiber", "mprotect"),
    ("coroutine_of_a_fiber", "munmap deeper"),
    ("coroutine_of_an_ended_thread", "glibc"), ("coroutine_of_an_ended_thread", "glibc deeper"),
])
def test_a_remembered_stack_is_not_read_once_it_is_gone(tracer, scenario, removal):
    built = program("vanishing_stacks.c", "-U_FORTIFY_SOURCE")
    assert_whole(unharmed(tracer, [built, scenario, *removal.split()]).report(), work=20)
