"""Pauses, and the limit on a trace's size."""

import collections
import time

import pytest

from harness import decode, decode_json, events

pytestmark = pytest.mark.library


def kinds_after_last_pause(trace):
    kinds = [event["kind"] for event in events(trace)]
    return collections.Counter(kinds[len(kinds) - kinds[::-1].index("pause"):])


def test_a_paused_trace_grows_only_by_frees_that_can_matter(puppet):
    puppet.do("keep 30 100", "pause", "keep 500 40", "churn 100000", "beside 100")
    time.sleep(0.15)  # Long enough for a sample of RSS to fall due.
    puppet.do("resize 500 4000", "drop 510", "resize 5 9000")
    assert kinds_after_last_pause(puppet.trace) == {"free": 15}
    report = puppet.report()
    assert report.allocated_by("keep")["live_bytes"] == 15 * 100
    assert report.totals["unmatched_frees"] is None


@pytest.mark.parametrize("sample", [0, 1])
def test_a_trace_that_starts_paused_is_empty_until_resumed(new_puppet, sample):
    puppet = new_puppet(paused="yes", sample=sample)
    before = len(events(puppet.trace))
    puppet.do("keep 7 100", "churn 100000", "beside 100", "drop 2")
    assert len(events(puppet.trace)) == before

    puppet.do("resume", "resize 1 300", "keep 3 100", "drop 1")
    report = puppet.report()
    assert (report.totals["allocations"], report.totals["live_bytes"]) == (4, 500)


def test_a_second_pause_does_not_mistake_an_address_from_the_first(puppet):
    puppet.do("pause", "keep 50 64", "resume", "drop 50", "keep 50 64", "pause", "drop 50")
    figures = puppet.report().allocated_by("keep")
    assert (figures["allocations"], figures["live_blocks"]) == (50, 0)


def test_a_pause_holds_for_every_thread_and_does_not_nest(puppet):
    puppet.do("pause", "pause", "thread 100", "resume", "thread 7")
    assert puppet.report().allocated_by("churn")["allocations"] == 7


@pytest.mark.parametrize("limit", [64 << 10, 100_000, 1 << 20])
@pytest.mark.parametrize("work, sample", [("churn", 0), ("thread", 0), ("churn", 64)])
def test_max_size_ends_the_trace_cleanly_and_says_so(new_puppet, limit, work, sample):
    puppet = new_puppet(max_size=limit, sample=sample)
    puppet.do("keep 5 10000", f"{work} {2 * limit}", "drop 5")
    assert decode_json("ctl", puppet.pid, "status")["state"] == "stopped"
    assert "has stopped" in decode("ctl", puppet.pid, "resume", status=3).stderr
    message, = puppet.finish().splitlines()
    assert "HEAPSCRIBE_MAX_SIZE" in message
    assert limit / 2 < puppet.trace.stat().st_size <= limit

    report = puppet.report()
    assert (report["complete"], report["ending"]["kind"]) == (False, "stopped")
    assert "HEAPSCRIBE_MAX_SIZE" in report.warnings
    assert report.allocated_by("keep")["live_bytes"] == 50000
    # The stop may fall between one block's malloc and its free. Sampled, that stands for several.
    assert report.allocated_by("churn")["live_blocks"] <= 1 + sample


def test_max_size_leaves_a_smaller_trace_whole(new_puppet):
    puppet = new_puppet(max_size="64K")
    puppet.do("churn 2000")
    assert puppet.finish() == ""
    report = puppet.report()
    assert report["complete"]
    assert report.allocated_by("churn")["allocations"] == 2000
