"""Real servers, on loopback, serve a load while traced."""

import contextlib
import os
import pwd
import shutil
import signal
import tempfile
import urllib.request
from pathlib import Path

import pytest

from benchmark.redis import HOST, free_port, server_program, wait_for_port
from harness import LIBRARY, run, wait_until

from .support import by_program


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@contextlib.contextmanager
def daemon(pid_file):
    """Gives the pid of a server that has left our process group, and makes sure that it ends."""
    pid = int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the pid file"))
    try:
        yield pid
        wait_until(lambda: has_ended(pid), "the server's end")
    finally:
        if not has_ended(pid):
            os.kill(pid, signal.SIGKILL)


@pytest.fixture
def open_folder():
    """A folder with a copy of the library, which a server can use after it gives up root."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o1777)
        shutil.copy(LIBRARY, name)
        yield Path(name)


def test_redis_as_a_daemon_that_saves_in_a_child(trace, tmp_path):
    port = free_port()
    address = ["-h", HOST, "-p", port]

    def ask(*words):
        return run(["redis-cli", *address, *words]).stdout.strip()

    trace([server_program(tmp_path), "--bind", HOST, "--port", port, "--daemonize", "yes",
           "--pidfile", tmp_path / "pid", "--save", ""], cwd=tmp_path)
    with daemon(tmp_path / "pid") as pid:
        wait_for_port(port)
        run(["redis-benchmark", *address, "-q", "-n", "20000", "-P", "20", "-t", "lpush"])
        assert ask("llen", "mylist") == "20000"
        ask("bgsave")
        wait_until(lambda: "rdb_bgsave_in_progress:0" in ask("info", "persistence"), "the save")
        ask("shutdown", "nosave")

    assert "RDB looks OK" in run(["redis-check-rdb", tmp_path / "dump.rdb"]).stdout
    reports = [report for group in by_program(tmp_path).values() for report in group]
    assert [report["complete"] for report in reports] == [True] * 3
    server, = (report for report in reports if report["process"]["pid"] == pid)
    assert server.totals["allocations"] > 20000
    assert sum(report["process"]["ppid"] == pid for report in reports) == 1


NGINX_CONFIGURATION = """
    worker_processes 2;
    pid pid;
    events {{}}
    http {{
        access_log off;
        client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
        uwsgi_temp_path temp; scgi_temp_path temp;
        server {{ listen {host}:{port}; return 200 "you asked for $uri"; }}
    }}
"""


@pytest.mark.slow
def test_nginx_with_workers(trace, open_folder):
    port = free_port()
    (open_folder / "nginx.conf").write_text(NGINX_CONFIGURATION.format(host=HOST, port=port))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    trace(["nginx", "-p", open_folder, "-c", "nginx.conf", "-e", "errors"], cwd=open_folder)
    with daemon(open_folder / "pid") as pid:
        for number in range(300):
            with direct.open(f"http://{HOST}:{port}/{number}", timeout=120) as response:
                assert response.read().decode() == f"you asked for /{number}"
        os.kill(pid, signal.SIGQUIT)

    assert (open_folder / "errors").read_text() == ""
    reports = by_program(open_folder)["nginx"]
    assert [report["complete"] for report in reports] == [True] * 4
    workers = [report for report in reports if report["process"]["ppid"] == pid]
    assert len(workers) == 2
    assert sum(worker.totals["allocations"] for worker in workers) >= 300


@pytest.mark.slow
def test_postgresql_under_pgbench(tracer, open_folder):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
    nobody = pwd.getpwnam("nobody")
    # It refuses to run as root.
    as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}
    data, port = open_folder / "data", free_port()
    address = ["-h", HOST, "-p", port, "-U", "test"]
    run([programs / "initdb", "--no-sync", "-U", "test", data], cwd=open_folder, **as_user)

    with open(open_folder / "log", "w") as log, tracer.start(
            [programs / "postgres", "-D", data, "-h", HOST, "-p", port, "-k", "", "-F"],
            cwd=open_folder, preload=[open_folder / LIBRARY.name], stderr=log, **as_user) as server:
        wait_until(lambda: run([programs / "pg_isready", *address], status=None).returncode == 0,
                   "the server")
        run([programs / "pgbench", *address, "-i", "postgres"])
        result = run([programs / "pgbench", *address, "-c", "4", "-t", "100", "postgres"])
        assert "actually processed: 400/400" in result.stdout
        server.send_signal(signal.SIGINT)
        assert server.wait(timeout=120) == 0

    assert "heapscribe" not in (open_folder / "log").read_text()
    reports = by_program(open_folder)["postgres"]
    assert sum(report["process"]["ppid"] == server.pid for report in reports) >= 10
    assert all(report["complete"] for report in reports)
