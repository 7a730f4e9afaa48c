"""The line that shows how far a long command has come."""

import fcntl
import os
import pty
import re
import select
import termios

import pytest
from harness import DECODER, start

CLEAR = b"\r\033[K"


@pytest.fixture(scope="module")
def busy(module_tracer):
    """Progress is reported every half a million events, and the first report starts the clock."""
    return module_tracer.run(["lua5.4", "-e", "for i = 1, 600000 do local t = {} end"]).trace


def export_slowly(trace, *, in_foreground):
    """What a terminal on stderr shows of an export that its reader holds up for over a second."""
    master, slave = pty.openpty()
    take_terminal = (lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0)) if in_foreground else None
    with start([DECODER, "export", "--format", "heaptrack", trace], stderr=slave,
               preexec_fn=take_terminal, env={"TERM": "xterm", "NO_COLOR": "1"}) as process:
        while process.stdout.read(100000):
            # A loaded machine only makes it slower still.
            select.select([master], [], [], 0.04)
        assert process.wait() == 0

    os.write(slave, b"$")
    shown = b""
    while not shown.endswith(b"$"):
        shown += os.read(master, 65536)
    os.close(master)
    os.close(slave)
    return shown[:-1]


def test_a_terminal_shows_progress_and_is_left_clean(busy):
    shown = export_slowly(busy, in_foreground=True)
    line = rb"\rheapscribe: " + re.escape(busy.name.encode()) + rb": [<>\d.]+%\033\[K"
    assert re.fullmatch(rb"(%s)+%s" % (line, re.escape(CLEAR)), shown)


def test_a_command_that_does_not_own_the_terminal_leaves_it_alone(busy):
    assert export_slowly(busy, in_foreground=False) == b""
