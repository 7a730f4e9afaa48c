"""Programs that run untraced until a test attaches to them."""

import contextlib
import os
import select
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, compile_program, decode, decode_json, report, start
from harness.process import TIMEOUT_SECONDS
from harness.target import MACHINE

WAITS_FIRST = PROGRAMS / "attach/waits_first.c"


def _may_trace_siblings():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    level = int(scope.read_text()) if scope.exists() else 0
    return level == 0 or (level < 3 and os.geteuid() == 0)


attaches = pytest.mark.skipif(MACHINE != "x86_64" or not _may_trace_siblings(),
                              reason="attaching takes x86-64, and the right to trace")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def subject(*flags):
    return compile_program("attach/subject.c", *flags, "-ldl")


def only_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def is_plugin(path):
    """It may be unloaded at any moment."""
    return path.endswith("/libfirst.so")


def changed_code(pid):
    """How many bytes of the modules' code differ from their files, slack after the end aside."""
    changed = 0
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            extent, rights, offset, _, _, *path = line.split(maxsplit=5)
            if "x" not in rights or not path or not os.path.isfile(path[0]) or is_plugin(path[0]):
                continue
            first, last = (int(address, 16) for address in extent.split("-"))
            with open(path[0], "rb") as file:
                stored = os.pread(file.fileno(), last - first, int(offset, 16)).rstrip(b"\0")
            present = os.pread(memory.fileno(), len(stored), first)
            if present != stored:
                changed += sum(a != b for a, b in zip(present, stored))
    return changed


class Target:
    """A process that says "ok" when it is ready, and again for each line that it is sent."""

    def __init__(self, process, folder):
        self.process = process
        self.pid = process.pid
        self.folder = folder
        self.trace = folder / "attached.hst"

    def await_ok(self):
        assert select.select([self.process.stdout], [], [], TIMEOUT_SECONDS)[0], "it hangs"
        assert self.process.stdout.readline() == b"ok\n", self.process.communicate()

    def do(self, line=""):
        self.process.stdin.write(line.encode() + b"\n")
        self.await_ok()

    def attach(self, *flags, **options):
        return decode("attach", "--background", "-o", self.trace, *flags, self.pid, **options)

    def detach(self):
        return decode_json("ctl", self.pid, "detach")

    def finish(self, last_words=b""):
        """Lets it run to its end, and gives its output."""
        stdout, stderr = self.process.communicate(last_words, timeout=TIMEOUT_SECONDS)
        assert (self.process.returncode, stderr) == (0, b"")
        return stdout.decode()

    def report(self):
        return report(self.trace)


@contextlib.contextmanager
def running(folder, *command, **options):
    with start(command, cwd=folder, stdin=subprocess.PIPE, bufsize=0, **options) as process:
        target = Target(process, folder)
        target.await_ok()
        yield target


def attached_run(folder, *command, flags=(), **options):
    """Attaches at the program's first wait, lets it finish, and gives the report and the output."""
    with running(folder, *command, **options) as target:
        target.attach(*flags)
        output = target.finish(b"\n")
    return target.report(), output
