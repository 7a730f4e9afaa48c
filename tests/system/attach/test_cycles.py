"""Attaching and detaching again and again under load, also with the command killed midway."""

import contextlib
import random
import signal
import socket
import threading
import time
from pathlib import Path

import pytest

from benchmark.redis import HOST, free_port, server_program, wait_for_port
from harness import DECODER, PROGRAMS, compile_program, decode, report, run, start, wait_until
from library.support import plugin
from library.test_servers import NGINX_CONFIGURATION

from .allocators import linked_in
from .support import attaches, changed_code, only_child, running

pytestmark = attaches


@contextlib.contextmanager
def restless(folder, *command):
    with running(folder, *command) as target:
        yield target.pid, target.do
        target.finish()


def cxx(folder, *flags):
    vectors = ["-mavx"] if " avx " in Path("/proc/cpuinfo").read_text() else []
    built = compile_program("attach/restless.cpp", "-O2", "-ldl", *vectors, *flags)
    return restless(folder, built, plugin("first"))


def cxx_with_jemalloc(folder):
    return cxx(folder, *linked_in("jemalloc"))


def python(folder):
    return restless(folder, "python3", PROGRAMS / "attach/restless.py")


def java(folder):
    run(["javac", "-J-XX:-UsePerfData", "-d", folder, PROGRAMS / "attach/Restless.java"])
    return restless(folder, "java", "-XX:-UsePerfData", "-Xmx64m", "Restless")


@contextlib.contextmanager
def client(ask):
    """Repeats a request without a break. Gives a function that waits for two more answers."""
    answers, failures, is_over = [0], [], threading.Event()

    def repeat():
        try:
            while not is_over.is_set():
                ask(answers[0])
                answers[0] += 1
        except Exception as error:
            failures.append(error)

    def await_answers():
        before = answers[0]
        wait_until(lambda: failures or answers[0] >= before + 2, "an answer")
        assert not failures

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield await_answers
    finally:
        is_over.set()
    thread.join()
    assert not failures


@contextlib.contextmanager
def redis(folder):
    port = free_port()
    with start([server_program(folder), "--bind", HOST, "--port", port, "--save", ""],
               cwd=folder) as server:
        wait_for_port(port)
        with socket.create_connection((HOST, port)) as link, link.makefile("rb") as replies:
            def ask(number):
                value = b"v" * (1 + number % 3000)
                link.sendall(b"set k%d %s\r\nget k%d\r\n" % (number % 999, value, number % 999))
                assert [replies.readline() for _ in range(3)] == [
                    b"+OK\r\n", b"$%d\r\n" % len(value), value + b"\r\n"]

            with client(ask) as await_answers:
                yield server.pid, await_answers


@contextlib.contextmanager
def nginx(folder):
    """As root, the worker is another user's."""
    port = free_port()
    (folder / "nginx.conf").write_text("daemon off;" + NGINX_CONFIGURATION.format(
        host=HOST, port=port).replace("worker_processes 2", "worker_processes 1"))

    def ask(number):
        with socket.create_connection((HOST, port)) as link, link.makefile("rb") as reply:
            link.sendall(b"GET /%d HTTP/1.0\r\n\r\n" % number)
            assert reply.read().endswith(b"you asked for /%d" % number)
        # Or the closed connections would use up the ports.
        time.sleep(0.002)

    with start(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "errors"], cwd=folder) as server:
        wait_for_port(port)
        ask(0)
        worker = only_child(server.pid)
        with client(ask) as await_answers:
            yield worker, await_answers
    assert (folder / "errors").read_text() == ""


each_program = pytest.mark.parametrize("program, cycles", [
    (cxx, 5), (redis, 5),
    *(pytest.param(program, 200, marks=pytest.mark.slow)
      for program in (redis, nginx, python, java, cxx, cxx_with_jemalloc))])


def record_once(pid, await_progress, trace):
    decode("attach", "--background", "-o", trace, pid)
    await_progress()
    decode("ctl", pid, "detach")
    await_progress()


def assert_sound(trace):
    seen = report(trace, "--top", "1")
    assert seen["ending"]["kind"] == "detached" and seen.totals["allocations"] > 0
    assert seen["misuse"] == [] and seen["blind_spots"] == []


@each_program
def test_cycles_under_load(tmp_path, program, cycles):
    with program(tmp_path) as (pid, await_progress):
        for cycle in range(cycles):
            record_once(pid, await_progress, tmp_path / "t.hst")
            if cycle % 20 == 1:
                assert_sound(tmp_path / "t.hst")
        assert changed_code(pid) == 0


@each_program
def test_the_command_is_killed_at_random_moments(tmp_path, program, cycles):
    dice = random.Random(1)
    kills, seconds = 0, 0.02
    with program(tmp_path) as (pid, await_progress):
        while kills < cycles:
            with start([DECODER, "attach", "--for", "0", "-o", tmp_path / "t.hst", pid]) as command:
                time.sleep(dice.uniform(0, seconds))
            # The range follows how long the command takes, so that kills fall all over it.
            was_killed = command.returncode == -signal.SIGKILL
            kills += was_killed
            seconds *= 1.05 if was_killed else 0.8
            await_progress()
            decode("ctl", pid, "detach")
            (tmp_path / "t.hst").unlink(missing_ok=True)
        assert changed_code(pid) == 0
        record_once(pid, await_progress, tmp_path / "t.hst")
        assert_sound(tmp_path / "t.hst")
