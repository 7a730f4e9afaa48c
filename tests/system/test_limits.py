"""A trace made to exhaust the decoder is dealt with under a cap on memory and time."""

import itertools
import json
import random
import resource

import pytest

from harness import PLAIN_DECODER, run
from harness.commands import COMMANDS, command_line
from harness.crafted import (ALLOCATE, EVENTS, EXITED, FREE, REALLOCATE, SKIP, STACK, TIME, WORD,
                             block, compressed, fields, front, in_full, note, record, stack)

MIB, GIB = 1 << 20, 1 << 30
MOST_BLOCK_BYTES = 16 * MIB
MOST_FRAMES = 4096
NEED_A_SNAPSHOT = ("leaks", "retainers", "image")

ONE_BLOCK = stack(0, [0x1000]) + record(ALLOCATE, 0, 24, *in_full(0x5000))
GOOD_START = front() + block(EVENTS, ONE_BLOCK)


def capped(memory_bytes, cpu_seconds):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        if memory_bytes:
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    return cap


def report_under_cap(tmp_path, pieces, memory_bytes, status=0, cpu_seconds=20):
    path = tmp_path / "crafted.hst"
    with open(path, "wb") as file:
        file.writelines(pieces)
    return run([PLAIN_DECODER, "report", "--json", "--top", 1, path], status=status,
               preexec_fn=capped(memory_bytes, cpu_seconds))


def assert_damaged_after_the_first_block(result, problem):
    document = json.loads(result.stdout)
    assert not document["complete"] and document["totals"]["peak_bytes"] >= 24
    assert "damaged" in result.stderr and problem in result.stderr


@pytest.mark.library
def test_a_trace_written_from_the_specification_is_read(tmp_path):
    result = report_under_cap(tmp_path, [GOOD_START, EXITED], 64 * MIB)
    document = json.loads(result.stdout)
    assert document["complete"] and result.stderr == ""
    assert [(site["live_bytes"], site["stack"][0]["offset"]) for site in document["sites"]] == [
        (24, "0x1000")]


@pytest.mark.library
@pytest.mark.parametrize("make_block", [
    lambda: block(EVENTS, b"\1", lane=1, claimed_bytes=0xffffffff),
    lambda: block(EVENTS, compressed(b"\1"), lane=1, unpacked_bytes=0xffffffff),
    lambda: block(EVENTS, compressed(bytes(MOST_BLOCK_BYTES + 1)), lane=1,
                  unpacked_bytes=MOST_BLOCK_BYTES + 1),
    lambda: block(EVENTS, compressed(bytes(128 * MIB)), lane=1, unpacked_bytes=100),
], ids=["stored length", "unpacked length", "a byte too long", "more than it says"])
def test_a_block_cannot_claim_more_than_its_limit(tmp_path, make_block):
    result = report_under_cap(tmp_path, [GOOD_START, make_block(), EXITED], 64 * MIB)
    assert_damaged_after_the_first_block(result, "")


def lanes_that_wait_with_full_blocks():
    stored = compressed(record(SKIP, 1 << 40).ljust(MOST_BLOCK_BYTES, b"\1"))
    for lane in range(1, 1000):
        yield block(EVENTS, stored, lane=lane, unpacked_bytes=MOST_BLOCK_BYTES)


def lanes_that_name_their_last_slot():
    for lane in range(1, 100_000):
        yield block(EVENTS, record(SKIP, lane) + record(ALLOCATE, 16383, 0, *in_full(lane * 16)),
                    lane=lane)


@pytest.mark.library
@pytest.mark.parametrize("lanes", [lanes_that_wait_with_full_blocks,
                                   lanes_that_name_their_last_slot])
def test_lanes_cannot_hold_more_than_2_gib(tmp_path, lanes):
    result = report_under_cap(tmp_path, [GOOD_START, *lanes(), EXITED], 5 * GIB // 2)
    assert_damaged_after_the_first_block(result, "more than 2 GiB")

    result = report_under_cap(tmp_path, [GOOD_START, *lanes(), EXITED], 256 * MIB, status=3)
    assert "out of memory" in result.stderr and result.stdout == ""


@pytest.mark.slow
@pytest.mark.library
def test_there_is_a_limit_to_distinct_frames(tmp_path):
    inner_frames = fields(*[2] * (MOST_FRAMES - 1))
    outermost = itertools.count(0x2000, 0x10000)

    def blocks():
        position, depth = len(ONE_BLOCK), 1
        for _ in range((1 << 27) // MOST_FRAMES // 2000 + 1):
            records = bytearray()
            for address in itertools.islice(outermost, 2000):
                records += record(STACK, 1, 0, depth, MOST_FRAMES, address * 2)
                records += inner_frames
                depth = MOST_FRAMES
            yield block(EVENTS, compressed(bytes(records)), position=position,
                        unpacked_bytes=len(records))
            position += len(records)

    result = report_under_cap(tmp_path, [GOOD_START, *blocks(), EXITED], 6 * GIB, cpu_seconds=60)
    assert_damaged_after_the_first_block(result, "more than 2^27 distinct frames")


def extreme_trace(seed):
    """Well-formed events whose sizes, addresses and times lie at the edges of their ranges."""
    choose = random.Random(seed).choice
    edges = [0, 1, 4096, 1 << 31, 1 << 32, 1 << 47, 1 << 62, 1 << 63, WORD - 4095, WORD]

    def call(note_type):
        return note(note_type, choose(edges), choose(edges), 0, choose(edges), choose(range(32)), 1)

    makers = [
        lambda: record(ALLOCATE, choose([0, 1]), choose(edges), *in_full(choose(edges))),
        lambda: record(ALLOCATE, 0, choose(edges), *in_full(choose(range(16, 1 << 20, 16)))),
        lambda: record(FREE, 0, *in_full(choose(edges))),
        lambda: record(REALLOCATE, 1, *in_full(choose(edges)), choose(edges),
                       *in_full(choose(edges))),
        lambda: record(TIME, choose([1, 1000, 1 << 32, 1 << 56])) + note(0),
        lambda: call(choose(range(5, 11))),
        lambda: note(11, *(choose(edges) for _ in range(5))),
        lambda: note(12, b"threads"),
        lambda: note(16, choose(edges), choose(edges)),
        lambda: note(17, fields(choose(edges), choose(edges), choose(range(7)))) + note(19, 1),
        lambda: note(18, fields(choose(edges), 512)) + note(19, 1),
    ]
    records = stack(1, [1] * MOST_FRAMES) + stack(0, [-1], dropped=MOST_FRAMES)
    records += note(12, b"threads") + b"".join(choose(makers)() for _ in range(60))
    return (front(choose([0, 0, 1, 1 << 19, WORD]), choose([4096, 1 << 16]))
            + block(EVENTS, records) + EXITED)


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in NEED_A_SNAPSHOT])
def test_extreme_figures_neither_crash_nor_hang_a_command(tmp_path, name):
    trace = tmp_path / "extreme.hst"
    for seed in range(8):
        trace.write_bytes(extreme_trace(seed))
        command = command_line(name, trace)
        result = run(command, cwd=tmp_path, status=None,
                     preexec_fn=capped(GIB if command[0] == PLAIN_DECODER else None, 10))
        assert result.returncode in (0, 1), (seed, result.stderr[-2000:])
