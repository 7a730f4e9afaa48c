"""The sections of the benchmark. A new one is a file with a `run(bench)`, and a row here."""

from typing import Callable

from ..context import Bench
from . import cpu, decode, memory, pack, profilers, size, startup, threads

SECTIONS: dict[str, Callable[[Bench], None]] = {
    "cpu": cpu.run,
    "size": size.run,
    "pack": pack.run,
    "decode": decode.run,
    "startup": startup.run,
    "threads": threads.run,
    "memory": memory.run,
    "profilers": profilers.run,
}
