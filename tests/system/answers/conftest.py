"""The programs here mostly sleep, so each is recorded once, and all at the same time."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Tracer, compile_program


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """By the program's name, and "whole" or "sampled"."""
    def program(name):
        return compile_program(f"answers/{name}", "-w", "-pthread")

    commands = {
        "recursive_leak": ["timeout", "--foreground", "3", program("recursive_leak.cpp")],
        "slow_shutdown": [program("slow_shutdown.c"), 300],
        "slower_shutdown": [program("slow_shutdown.c"), 2000],
        "mmap_leak": [program("mmap_leak.c"), "leak"],
        "no_leak": [program("mmap_leak.c")],
        "arenas": [program("arenas.cpp")],
        "pool": [program("hidden.c")],
        "rss": [program("hidden.c"), "rss"],
    }

    def record(name, way, folder):
        traced = Tracer(folder).run(commands[name], status=None,
                                    **({"sample": "128K"} if way == "sampled" else {}))
        return next(trace for trace in traced.traces if "timeout" not in trace.name)

    with ThreadPoolExecutor(2 * len(commands)) as pool:
        jobs = {(name, way): pool.submit(record, name, way, tmp_path_factory.mktemp(name))
                for name in commands for way in ("whole", "sampled")}
    return {key: job.result() for key, job in jobs.items()}
