"""Timing commands on a machine whose speed drifts.

CPU time is user plus system time, and includes every helper process that the command waited for.
"""

import contextlib
import os
import shlex
import signal
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Callable, Sequence

Word = str | Path


class BenchError(Exception):
    """Something that the user can act on; shown without a traceback."""


@dataclass(frozen=True)
class Command:
    words: Sequence[Word]
    env: dict[str, str] = field(default_factory=dict)
    stdin: Path | None = None
    stdout: Path | None = None
    # Called before each run, outside the measurement.
    prepare: Callable[[], None] | None = None
    # For a server: puts it to work and makes it exit. Its own cost is not measured.
    client: Callable[[], None] | None = None

    def under(self, *wrapper: Word) -> "Command":
        return replace(self, words=[*wrapper, *self.words])

    def with_env(self, **variables: str) -> "Command":
        return replace(self, env={**self.env, **variables})


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    wall_seconds: float


def base_environment() -> dict[str, str]:
    """Nothing of the caller's: DEBUGINFOD_URLS, for one, would send a symbolizer to the network."""
    return {"PATH": "/usr/bin:/bin:" + os.environ.get("PATH", ""), "LANG": "C.UTF-8"}


class Running:
    """A started command, in a process group of its own. Leaving the `with` block ends it."""

    def __init__(self, command: Command, core: int | None = None) -> None:
        if command.prepare:
            command.prepare()
        self.command = command
        self._errors = tempfile.TemporaryFile()
        allowed_cores = os.sched_getaffinity(0)
        with open(command.stdin or os.devnull, "rb") as stdin, \
                open(command.stdout or os.devnull, "wb") as stdout:
            os.sched_setaffinity(0, allowed_cores if core is None else {core})
            try:
                self._started = time.perf_counter()
                self.process = subprocess.Popen(
                    command.words, env={**base_environment(), **command.env}, stdin=stdin,
                    stdout=stdout, stderr=self._errors, start_new_session=True)
            except FileNotFoundError:
                raise BenchError(f"'{command.words[0]}' is not installed") from None
            finally:
                os.sched_setaffinity(0, allowed_cores)

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self._errors.close()

    def wait(self) -> Usage:
        _, status, usage = os.wait4(self.process.pid, 0)
        wall_seconds = time.perf_counter() - self._started
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if self.process.returncode != 0:
            self._errors.seek(0)
            raise BenchError(f"{shlex.join(map(str, self.command.words))} ended with status "
                             f"{self.process.returncode}\n"
                             + self._errors.read()[-2000:].decode(errors="replace"))
        return Usage(usage.ru_utime + usage.ru_stime, wall_seconds)


def run(command: Command) -> Usage:
    with Running(command) as running:
        if command.client:
            command.client()
        return running.wait()


def output_of(*words: Word) -> str:
    with tempfile.NamedTemporaryFile("r") as output:
        run(Command(words, stdout=Path(output.name)))
        return output.read()


def usage_and_peak_rss_bytes(command: Command) -> tuple[Usage, int]:
    """Through time(1), since a child of this script would start with the script's own peak."""
    with tempfile.NamedTemporaryFile("r") as output:
        variables = [f"{name}={value}" for name, value in command.env.items()]
        usage = run(replace(command.under("/usr/bin/time", "-f", "%M", "-o", output.name,
                                          "env", *variables), env={}))
        return usage, int(output.read()) * 1024


def peak_rss_bytes(command: Command) -> int:
    return usage_and_peak_rss_bytes(command)[1]


def interleaved(commands: Sequence[Command], rounds: int) -> list[Usage]:
    """Runs the commands in turn, and gives the least that each took."""
    table = [[run(command) for command in commands] for _ in range(rounds)]
    return [Usage(min(usage.cpu_seconds for usage in column),
                  min(usage.wall_seconds for usage in column)) for column in zip(*table)]


def cpu_ratio_side_by_side(plain: Command, other: Command) -> float:
    """CPU time of `other` over that of `plain`, which repeats beside it on the same core.

    Sharing a core puts both at the same speed, whatever the host does meanwhile.
    """
    core = max(os.sched_getaffinity(0))
    plain_seconds: list[float] = []
    with Running(other, core) as running:
        other_seconds = None
        while other_seconds is None:
            with Running(plain, core) as repeat:
                first = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
                if first and first.si_pid == running.process.pid:
                    other_seconds = running.wait().cpu_seconds
                if other_seconds is None or not plain_seconds:
                    plain_seconds.append(repeat.wait().cpu_seconds)
    return other_seconds / statistics.mean(plain_seconds)
