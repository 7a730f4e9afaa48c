"""A refusal says why and what to do, and leaves the process as it was."""

import os
import signal
from pathlib import Path

import pytest

from harness import DECODER, LIBRARY, PROGRAMS, compile_program, decode, run, wait_until

from .support import WAITS_FIRST, as_root, attaches, changed_code, running, subject

pytestmark = attaches


def assert_refused(target, *words, flags=(), **options):
    maps = Path(f"/proc/{target.pid}/maps")
    before = maps.read_text()
    message = " ".join(target.attach(*flags, status=3, **options).stderr.split())
    assert f"cannot attach to process {target.pid}" in message
    assert [word for word in words if word not in message] == [], message
    assert maps.read_text() == before and not target.trace.exists()


def test_a_static_program(tmp_path):
    with running(tmp_path, subject("-static"), "works") as target:
        assert_refused(target, "statically linked", "without -static")
        target.finish()


@pytest.mark.slow
def test_a_musl_program(tmp_path):
    built = compile_program("library/steady.c", WAITS_FIRST, compiler="musl-gcc")
    with running(tmp_path, built, 1) as target:
        assert_refused(target, "musl", "against glibc")
        target.finish(b"\n")


def test_another_tracer(tmp_path):
    with running(tmp_path, subject(), "is_debugged") as target:
        assert_refused(target, f"Process {os.getpid()} is tracing it", "Detach that debugger")
        target.finish()


def test_no_safe_moment(tmp_path):
    with running(tmp_path, subject(), "stays_in_handler") as target:
        assert_refused(target, "signal handler", "longer --wait", flags=["--wait", "0.1s"])
        target.finish()


def test_a_stopped_process_stays_stopped(tmp_path):
    with running(tmp_path, subject(), "works") as target:
        status = Path(f"/proc/{target.pid}/status")
        target.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: "State:\tT" in status.read_text(), "the stop")
        assert_refused(target, "It is stopped", "SIGCONT")
        wait_until(lambda: "State:\tT" in status.read_text(), "the stop")
        target.process.send_signal(signal.SIGCONT)
        target.finish()


@as_root
def test_a_filter_that_would_kill_it(tmp_path):
    openat = 257
    with running(tmp_path, subject(), "filtered", openat) as target:
        assert_refused(target, "seccomp filter forbids openat", "heapscribe run")
        target.finish()


@as_root
def test_without_the_right_to_trace(tmp_path):
    with running(tmp_path, subject(), "confined", "/") as target:
        result = run(["setpriv", "--bounding-set=-sys_ptrace", DECODER, "attach", "-o", "null",
                      target.pid], status=3)
        assert "SYS_PTRACE" in result.stderr
        target.finish()


def test_a_preloaded_process(tmp_path):
    with running(tmp_path, subject(), "works", env={"LD_PRELOAD": LIBRARY}) as target:
        assert_refused(target, "preloaded", f"heapscribe ctl {target.pid} pause")
        target.finish()


def test_a_second_attach_leaves_the_first_trace_alone(tmp_path):
    with running(tmp_path, subject(), "works") as target:
        target.attach()
        assert "still running" in target.attach(status=3).stderr
        assert "recorded already" in decode("attach", "-o", "null", target.pid, status=3).stderr
        target.finish(b"\n")
    assert target.report().allocated_by("work")["allocations"] == 100


def test_an_entry_that_cannot_be_moved(tmp_path):
    built = subject(PROGRAMS / "attach/odd_allocator.c", "-falign-functions=16")
    with running(tmp_path, built, "works") as target:
        assert "jumps back into its first bytes" in target.attach(status=3).stderr
        assert changed_code(target.pid) == 0 and not target.trace.exists()
        target.finish(b"\n")


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_sanitizer_s_allocator(tmp_path, compiler):
    built = compile_program("library/steady.c", WAITS_FIRST, "-fsanitize=address",
                            compiler=compiler)
    with running(tmp_path, built, 100) as target:
        assert_refused(target, "sanitizer's", "a build without one")
        assert target.finish(b"\n") == "done\n"


def test_a_process_that_has_ended():
    assert "no such process" in decode("attach", "-o", "null", run(["true"]).pid, status=3).stderr


@pytest.mark.parametrize("words, advice", [
    (["--no-patch"], "works by patching"),
    (["--snapshot", "exit"], "heapscribe growth"),
    (["--python", "objects"], "heapscribe run"),
    (["--background", "--for", "1s"], "Give one of them"),
])
def test_flags_that_cannot_work(tmp_path, words, advice):
    with running(tmp_path, subject(), "works") as target:
        assert advice in decode("attach", *words, target.pid, status=2, cwd=tmp_path).stderr
