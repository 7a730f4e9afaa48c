"""Running commands in a clean environment, with a time limit, leaving nothing behind."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from dataclasses import dataclass

# Only there to end a hang, so it is far above what a loaded machine needs.
TIMEOUT_SECONDS = 120


@dataclass
class Result:
    command: list
    pid: int
    returncode: int  # Minus the signal, if one killed it.
    stdout: str
    stderr: str

    def expect_status(self, status):
        assert status is None or self.returncode == status, (
            f"{shlex.join(self.command)}\nended with {self.returncode}, not {status}\n"
            f"stdout: {self.stdout[-2000:]!r}\nstderr: {self.stderr[-4000:]}")
        return self


def clean_environment(extra=None):
    """A fixed environment plus `extra`, in which None removes a variable."""
    environment = {
        "PATH": "/usr/bin:/bin:/usr/sbin:/sbin:" + os.environ.get("PATH", ""),
        "HOME": "/proc/absent",
        "LANG": "C.UTF-8",
        # A sanitizer's finding must not look like one of the decoder's own exit statuses.
        "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0",
        "UBSAN_OPTIONS": "exitcode=99:halt_on_error=1:print_stacktrace=1",
        **(extra or {}),
    }
    return {name: str(value) for name, value in environment.items() if value is not None}


@contextlib.contextmanager
def start(command, *, env=None, **popen_options):
    """Gives a Popen that leads a process group of its own, which is killed on the way out."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               **popen_options}
    with subprocess.Popen([str(word) for word in command], env=clean_environment(env),
                          start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(command, *, status=0, input=None, binary=False, timeout=TIMEOUT_SECONDS, **options):
    """Runs to the end and asserts the exit status, unless `status` is None.

    `input` is text or bytes. With `binary`, stdout stays bytes. `env` adds variables, and other
    options go to Popen.
    """
    if input is not None:
        options["stdin"] = subprocess.PIPE
        input = input.encode() if isinstance(input, str) else input
    with start(command, **options) as process:
        stdout, stderr = process.communicate(input, timeout=timeout)
    stdout = stdout or b""
    return Result(process.args, process.pid, process.returncode,
                  stdout if binary else stdout.decode(errors="surrogateescape"),
                  (stderr or b"").decode(errors="surrogateescape")).expect_status(status)


def wait_until(condition, what, timeout=TIMEOUT_SECONDS):
    """Polls until `condition()` gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return value
