"""A Redis server on loopback, under a fixed number of requests."""

import shutil
import socket
import time
from pathlib import Path

from .measure import BenchError, Command, run

HOST = "127.0.0.1"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def server_program(folder: Path) -> Path:
    """Debian's redis-server is this same link, in a package that also starts a system service."""
    program = shutil.which("redis-check-rdb")
    if not program:
        raise BenchError("redis-tools is not installed")
    link = folder / "redis-server"
    if not link.exists():
        link.symlink_to(program)
    return link


def wait_for_port(port: int) -> None:
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.01)
    raise BenchError(f"the server did not come up on port {port}")


def server_under_load(folder: Path) -> Command:
    port = free_port()
    address = ["-h", HOST, "-p", str(port)]

    def client() -> None:
        wait_for_port(port)
        for _ in range(3):
            run(Command(["redis-benchmark", *address, "-q", "-n", "30000", "-r", "100000", "-P",
                         "16", "-c", "8", "-t", "set,get,lpush,sadd,hset,zadd"]))
            # A background thread frees what the main one allocated.
            run(Command(["redis-cli", *address, "flushall", "async"]))
        run(Command(["redis-cli", *address, "shutdown", "nosave"]))

    return Command([server_program(folder), "--bind", HOST, "--port", str(port), "--save", "",
                    "--dir", folder], client=client)
