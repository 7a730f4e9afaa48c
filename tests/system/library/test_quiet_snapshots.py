"""A snapshot wakes no thread, overruns no stack, and leaves no signal behind."""

import pytest

from harness import decode_json

from .guests import HANG_SECONDS, marks, reports_in, slow, unharmed
from .support import assert_whole, program

TIMED_CALLS = """
    usleep nanosleep nanosleep_with_remainder clock_nanosleep poll ppoll select pselect epoll_wait
    epoll_pwait sigtimedwait sem_timedwait""".split()
CALLS = [*TIMED_CALLS, "sleep", "pause", "sigsuspend", "sigwaitinfo"]

by_call_and_by_signal = pytest.mark.parametrize("signal", [None, "USR2"], ids=["call", "signal"])


def sleep_through(trace, scenario, calls=(), **options):
    """The program checks each call's result itself. Untraced, it is sent no SIGUSR2."""
    command = [program("sleepers.c"), scenario, *calls]
    traced = trace(command, timeout=HANG_SECONDS, **options)
    assert traced.stderr == ""
    return traced


def last_snapshot(trace_path):
    return decode_json("leaks", trace_path)["snapshot"]


@pytest.mark.slow
@pytest.mark.parametrize("scenario, calls, status", [
    ("until_interrupted", CALLS, 0), ("interrupted_during_a_snapshot", CALLS, 0),
    ("briefly", [*TIMED_CALLS, "sleep"], 0), ("until_exit", CALLS, 7),
], ids=lambda value: value if isinstance(value, str) else "")
def test_the_sleepers_expect_what_happens_untraced(trace, scenario, calls, status):
    assert sleep_through(trace, scenario, calls, preload=[], status=status).traces == []


@by_call_and_by_signal
def test_only_the_program_s_own_signal_ends_a_sleep(trace, signal):
    traced = sleep_through(trace, "until_interrupted", CALLS, signal=signal)
    assert not last_snapshot(traced.trace)["partial"]
    assert_whole(traced.report())


def test_the_program_s_signal_is_not_swallowed_by_a_snapshot(trace):
    traced = sleep_through(trace, "interrupted_during_a_snapshot", CALLS)
    assert marks(traced.trace) == ["call"] * 20


@by_call_and_by_signal
def test_a_timed_sleep_lasts_its_time_and_then_ends(trace, signal):
    traced = sleep_through(trace, "briefly", [*TIMED_CALLS, "sleep"], signal=signal)
    assert marks(traced.trace)


@by_call_and_by_signal
def test_a_sleep_ends_however_many_snapshots_are_taken(trace, signal):
    calls = ["nanosleep", "nanosleep_with_remainder", "poll"]
    traced = sleep_through(trace, "briefly_under_endless_snapshots", calls, signal=signal)
    assert marks(traced.trace)


@pytest.mark.parametrize("call", ["nanosleep", "poll", "epoll_wait"])
def test_the_only_thread_sleeps_on_after_the_signal(trace, call):
    traced = sleep_through(trace, "alone", [call], signal="USR2", follow=0)
    assert marks(traced.trace) == ["signal-1"]


@pytest.mark.parametrize("scenario, calls", [("until_exit", CALLS), ("until_a_worker_exits", [])],
                         ids=["main exits", "a worker exits"])
def test_the_snapshot_at_exit_wakes_no_thread(trace, scenario, calls):
    traced = sleep_through(trace, scenario, calls, snapshot="exit", status=7)
    snapshot = last_snapshot(traced.trace)
    assert (snapshot["name"], snapshot["partial"]) == ("exit", False)


each_stack = pytest.mark.parametrize("stack", ["above_a_guard", "above_other_data"])


def short_of_stack(tracer, stack, *bytes_left):
    command = [program("short_of_stack.c", "-Wl,-z,now"), stack, *bytes_left]
    return unharmed(tracer, command, snapshot="exit")


@each_stack
@pytest.mark.parametrize("bytes_left, is_partial", [(512, True), (64 << 10, False)])
def test_a_thread_with_no_room_for_a_signal_is_left_alone(tracer, stack, bytes_left, is_partial):
    assert last_snapshot(short_of_stack(tracer, stack, bytes_left).trace)["partial"] == is_partial


@each_stack
def test_no_amount_of_room_is_misjudged(tracer, stack):
    assert_whole(short_of_stack(tracer, stack, *range(512, 16 << 10, 256)).report())


@pytest.mark.parametrize("new_image", ["traced", "untraced"])
@pytest.mark.parametrize("scenario, runs", [("during_snapshots", 3),
                                            *slow(("after_being_deaf_to_one", 1))])
def test_no_signal_of_ours_outlives_an_exec(tracer, scenario, runs, new_image):
    for _ in range(runs):
        traced = unharmed(tracer, [program("snapshot_beside_exec.c"), scenario, new_image])
        assert f"SigPnd:\t{0:016}\nShdPnd:\t{0:016}\n" in traced.stdout
        endings = sorted(report["ending"]["kind"] for report in reports_in(traced.folder))
        assert endings == (["exec", "exit"] if new_image == "traced" else ["exec"])
