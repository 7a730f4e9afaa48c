"""heapscribe top."""

import contextlib
import fcntl
import json
import os
import re
import select
import signal
import struct
import termios

import pytest

from harness import DECODER, compile_program, decode, decode_json, functions, run, start, wait_until

TOP = [DECODER, "top", "--interval", "20ms"]
TAKE, GIVE_BACK = "\x1b[?1049h", "\x1b[?25h\x1b[?1049l"


def frame_where(top, condition):
    for line in top.stdout:
        if condition(frame := json.loads(line)):
            return frame
    raise AssertionError(f"top ended first: {top.stderr.read()}")


def test_frames_follow_the_process_to_its_end(puppet):
    with start([*TOP, "--json", puppet.pid]) as top:
        assert frame_where(top, bool)["ending"]["kind"] == "running"
        puppet.do("keep 100 1000")
        frame = frame_where(top, lambda frame: frame["totals"]["live_bytes"] == 100_000)
        assert frame["per_second"]["allocations"] > 0
        assert functions(frame["sites"][0])[0] == "keep"
        idle = frame_where(top, bool)
        assert set(idle["per_second"].values()) == {0}
        assert idle["duration_us"] > frame["duration_us"]

        puppet.do("pause")
        frame_where(top, lambda frame: frame["paused_now"])
        puppet.do("resume", "churn 400000", "thread 400000", "drop 40")
        puppet.finish()
        last = frame_where(top, lambda frame: frame["complete"])
        assert top.wait() == 0 and top.stdout.read() == top.stderr.read() == b""
    totals = puppet.report().totals
    for figure in ("allocations", "allocated_bytes", "live_bytes", "peak_bytes"):
        assert last["totals"][figure] == totals[figure]


def test_a_leak_rises_above_a_larger_cache(puppet):
    puppet.do("keep 1000 100000", "drip 100")
    with start([*TOP, "--json", puppet.trace]) as top:
        frame = frame_where(top, lambda frame: frame["sites"][0]["trend"] == "steady")
        assert [functions(site)[0] for site in frame["sites"]] == ["drip", "keep"]
        puppet.process.kill()
        frame_where(top, lambda frame: frame["ending"]["kind"] == "unknown")
        assert top.wait() == 0


def test_plain_frames_in_a_pipe(puppet):
    puppet.do("keep 3 1024")
    text = decode(*TOP[1:], "-n", "3", puppet.pid).stdout
    assert len(re.findall(r"^heap +3.00 KiB", text, re.MULTILINE)) == 3
    assert text.count("puppet.c:") >= 3 and "\x1b" not in text


def test_an_ended_trace_gives_one_frame_and_filters_apply(puppet):
    puppet.do("keep 3 1000", "churn 50")
    puppet.finish()
    assert decode_json("top", "--focus", "^keep$", puppet.trace)["totals"]["allocations"] == 3


@pytest.mark.parametrize("flags", [["--interval", "0"], ["--interval", "x"], ["--thread", "1"]])
def test_wrong_usage(flags):
    decode("top", *flags, os.getpid(), status=2)


class Terminal:
    def __init__(self):
        self.ours, self.theirs = os.openpty()
        self.resize(24, 80)
        self.modes = termios.tcgetattr(self.theirs)
        self._unread = b""

    def resize(self, rows, columns):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read_until(self, text):
        def has_come():
            while select.select([self.ours], [], [], 0)[0]:
                self._unread += os.read(self.ours, 65536)
            return text.encode() in self._unread

        wait_until(has_come, repr(text))
        before, _, self._unread = self._unread.partition(text.encode())
        return before.decode()

    def is_as_it_was(self):
        return termios.tcgetattr(self.theirs) == self.modes


@contextlib.contextmanager
def top_on_terminal(puppet, interval):
    terminal = Terminal()
    try:
        with start([*TOP, "--interval", interval, puppet.pid], env={"TERM": "xterm"},
                   stdin=terminal.theirs, stdout=terminal.theirs,
                   preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as top:
            terminal.read_until(TAKE)
            assert not terminal.is_as_it_was()
            yield top, terminal
    finally:
        os.close(terminal.ours)
        os.close(terminal.theirs)


@pytest.mark.parametrize("how, status", [
    (b"q", 0), (b"\x03", -signal.SIGINT), (signal.SIGTERM, -signal.SIGTERM),
    (signal.SIGHUP, -signal.SIGHUP),
])
def test_the_terminal_is_given_back(puppet, how, status):
    with top_on_terminal(puppet, "1h") as (top, terminal):
        terminal.read_until("\x1b[24H")
        if isinstance(how, bytes):
            os.write(terminal.ours, how)
        else:
            top.send_signal(how)
        terminal.read_until(GIVE_BACK)
        assert top.wait() == status and terminal.is_as_it_was()


def test_a_resized_terminal_is_redrawn_at_once(puppet):
    with top_on_terminal(puppet, "1h") as (_, terminal):
        terminal.read_until("\x1b[24H")
        terminal.resize(30, 60)
        terminal.read_until("\x1b[30H")


def test_the_last_frame_stays_when_the_process_ends(puppet):
    with top_on_terminal(puppet, "20ms") as (top, terminal):
        puppet.do("keep 3 1024")
        terminal.read_until("3.00 KiB")
        puppet.finish()
        terminal.read_until(GIVE_BACK)
        terminal.read_until("exited with status 0")
        assert top.wait() == 0 and terminal.is_as_it_was()


@pytest.mark.slow
def test_a_reader_that_is_slower_than_the_program_comes_to_an_end(tracer):
    """The loop's events take almost no room, so the file's length would not stop it for hours."""
    folder = tracer.new_folder()
    with tracer.start([compile_program("library/steady.c"), 2_000_000_000], cwd=folder) as program:
        wait_until(lambda: "descend" in decode("report", folder, status=None).stdout, "its blocks")
        listing = run(["sh", "-c", '"$0" events --no-stacks "$1" | wc -l', DECODER, folder])
        assert program.poll() is None
    assert int(listing.stdout) > 1_000_000
