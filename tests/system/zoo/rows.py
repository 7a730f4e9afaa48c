"""What a row of the zoo is, and the checks that every row gets.

A row's command runs untraced, traced, sampled and with a snapshot at exit. Each run starts in a
fresh copy of one folder, which holds tests/programs/zoo/ and what the row's `before` made of it.
Many rows count the squares modulo 101, of which there are 51.
"""

import contextlib
import fcntl
import json
import os
import pwd
import re
import shlex
import shutil
import signal
import socket
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness import (BUILD, LIBRARY, PROGRAMS, Tracer, assert_merged_is_the_sum, decode, run,
                     wait_until)

SAMPLE_BYTES = 64 * 1024
WAYS = {"traced": {}, "sampled": {"sample": SAMPLE_BYTES}, "snapshot": {"snapshot": "exit"}}
# A row takes about a second. Some of them guard against a hang, which should not cost minutes.
TIMEOUT_SECONDS = 60
# The harness sets these for the decoder's sake. A sanitizer must work here as a user has it.
PLAIN_ENVIRONMENT = {"ASAN_OPTIONS": None, "UBSAN_OPTIONS": None}
# What busy.cpp prints, and how many blocks its threads allocate.
BUSY_OUTPUT, BUSY_ALLOCATIONS = "total 104000", 40000
WARNING = re.compile(r"^heapscribe: warning: .*\n", re.MULTILINE)


@dataclass
class Row:
    name: str
    command: str | list  # A string is split into words, and no shell runs it.
    prints: str = "51 squares"  # Part of the output, which shows that the work was done.
    program: str = ""  # A glob for the program that must be traced, if it is not the first word.
    status: int = 0
    before: str = ""  # A script that runs once, untraced.
    after: str = ""  # A script that follows each run, untraced. Its output is compared too.
    client: str = ""  # The same for a server, which then gets SIGTERM. It listens at ./socket.
    files: dict = field(default_factory=dict)  # Further inputs: names and texts.
    env: dict = field(default_factory=dict)
    preload: tuple = (LIBRARY,)
    conda: str = ""  # The package of conda-forge that has the program.
    as_nobody: bool = False
    allocations: int = 1  # The fewest that the program's trace may have.
    allocator: str = ""  # Part of the path of the module whose malloc does the work.
    own_malloc: bool = False  # The program's malloc comes first, and the report must say so.
    may_be_partial: bool = False  # Its allocator's entries are inlined in places.
    ends_unseen: bool = False  # By a signal or a raw system call, so the trace has no end.
    may_warn: bool = False  # A sandbox may end a trace, if the library says why.
    unmatched_frees: int = 0  # At most, of blocks that an allocator gave itself past the hooks.
    quick: bool = False  # Runs without --all, so its packages must be in the group "test".

    @property
    def words(self):
        return shlex.split(self.command) if isinstance(self.command, str) else self.command


def each(*rows):
    """Makes a test run once for each row."""
    return pytest.mark.parametrize("row", [
        pytest.param(row, id=row.name, marks=[] if row.quick else [pytest.mark.slow])
        for row in rows])


def check(row):
    # Unlike pytest's folders, this one is open to other users and short enough for a socket.
    with tempfile.TemporaryDirectory(prefix="zoo") as name:
        cage = Cage(row, Path(name))
        untraced = cage.run([library for library in row.preload if library != LIBRARY])
        assert untraced["status"] == row.status, untraced
        assert row.prints in untraced["stdout"] + untraced["script"], untraced
        assert "cannot be preloaded" not in untraced["stderr"]

        allocated_bytes = 0
        for way, settings in WAYS.items():
            # pytest shows this with a failure.
            print(f"{way}: {shlex.join(row.words)}")
            traces = open_folder(cage.base / way)
            traced = cage.run(row.preload, output=traces, **settings)
            if row.may_warn:
                traced["stderr"] = WARNING.sub("", traced["stderr"])
            assert traced == untraced

            main = check_traces(row, traces)
            assert main["sampled"] == (way == "sampled")
            if way == "traced" and len(list(traces.iterdir())) > 1:
                assert_merged_is_the_sum(traces)
            if row.own_malloc:
                assert "could not be seen" in decode("report", "--top", "1", main["trace"]).stderr
                continue
            if way != "sampled":
                assert main["totals"]["allocations"] >= row.allocations
                allocated_bytes = main["totals"]["allocated_bytes"]
            elif allocated_bytes > 20 * SAMPLE_BYTES:
                # Of fewer bytes than that, a sample may well be empty.
                assert main["totals"]["allocations"] > 0
            if way == "snapshot" and main["ending"]["kind"] in ("exit", "_exit") \
                    and "partial" not in main["blind_spots"]:
                assert "Snapshot 'exit'" in decode("leaks", "--top", "1", main["trace"]).stdout


def check_traces(row, folder):
    """Gives the report of the busiest process of the row's program."""
    lines = decode("report", "--json", "--top", "1", folder).stdout.splitlines()
    reports = {Path(report["trace"]): report for report in map(json.loads, lines)}
    assert sorted(reports) == sorted(folder.iterdir())
    for trace, report in reports.items():
        is_partial = "partial" in report["blind_spots"]
        assert row.may_be_partial or not is_partial, trace
        assert (report["totals"]["unmatched_frees"] is None) == (report["sampled"] or is_partial)
        assert (report["totals"]["unmatched_frees"] or 0) <= row.unmatched_frees, trace
        assert report["misuse"] == [], trace
        assert report["ending"]["kind"] not in ("cut", "damaged"), trace
        assert report["ending"]["kind"] != "stopped" or row.may_warn, trace

    pattern = f"heapscribe.{row.program or Path(row.words[0]).name}.[0-9]*"
    # A wrapper script or a proxy may have the program's name too.
    candidates = [report for trace, report in reports.items() if trace.match(pattern)
                  and ("own_malloc" in report["blind_spots"]) == row.own_malloc]
    assert candidates, {trace.name: report["blind_spots"] for trace, report in reports.items()}
    main = max(candidates, key=lambda report: report["totals"]["allocations"])
    assert row.allocator in main["process"]["allocator"]
    assert main["complete"] or row.may_warn or row.ends_unseen, main["ending"]
    return main


class Cage:
    """Runs a row's command, always at the same path, since a path may show in the output."""

    def __init__(self, row, base):
        self.row = row
        self.base = open_folder(base)
        self.library = shutil.copy(LIBRARY, base)
        self.work = base / "work"
        self.options = {"cwd": self.work,
                        "env": {**PLAIN_ENVIRONMENT, "HOME": self.work, "TMPDIR": self.work}}
        if row.conda:
            self.options["env"]["PATH"] = f"{conda_prefix(row.conda)}/bin:/usr/bin:/bin"
        if row.as_nobody and os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])

        open_folder(shutil.copytree(PROGRAMS / "zoo", self.work))
        for name, text in row.files.items():
            (self.work / name).write_text(text)
        self._script(row.before)
        self.work.rename(base / "prepared")

    def run(self, preload, **settings):
        """Gives all that must be the same, traced or not."""
        row = self.row
        run(["cp", "-a", self.base / "prepared", self.work])
        options = {**self.options, **settings, "env": {**self.options["env"], **row.env},
                   "preload": [self.library if name == LIBRARY else name for name in preload]}
        with Tracer(self.base).start(row.words, **options) as process:
            script = self._be_client(process) if row.client else ""
            stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        if process.returncode == row.status:
            script += self._script(row.after)
        shutil.rmtree(self.work)
        return {"status": process.returncode, "script": script,
                "stdout": stdout.decode(errors="replace"),
                "stderr": stderr.decode(errors="replace")}

    def _be_client(self, server):
        wait_until(lambda: server.poll() is not None or is_listening(self.work / "socket"),
                   "the server", TIMEOUT_SECONDS)
        assert server.poll() is None, server.communicate(timeout=TIMEOUT_SECONDS)
        output = self._script(self.row.client)
        server.send_signal(signal.SIGTERM)
        return output

    def _script(self, text):
        return run(["sh", "-ec", text], **self.options).stdout if text else ""


def open_folder(path):
    path.mkdir(exist_ok=True)
    path.chmod(0o1777)
    return path


def is_listening(path):
    with socket.socket(socket.AF_UNIX) as probe, contextlib.suppress(OSError):
        probe.connect(str(path))
        return True
    return False


def conda_prefix(package):
    """Where a package of conda-forge is. The first call fetches it into the build directory."""
    prefix = BUILD / "zoo" / package.replace(" ", "+")
    prefix.parent.mkdir(exist_ok=True)
    with open(prefix.parent / f"{package}.fetched", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if not stamp.read() or not prefix.exists():
            # The user's environment says how to reach the channel.
            run(["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", *package.split()],
                env=os.environ, timeout=1200)
            stamp.write("fetched\n")
    return prefix
