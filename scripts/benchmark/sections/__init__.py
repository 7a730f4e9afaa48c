"""The sections of the benchmark. A new one is a file with a `run(bench)`, and a row here."""

from typing import Callable

from ..context import Bench
from . import (attach, cpu, decode, endurance, keep, memory, pack, page, profilers, python,
               sampling, scaling, size, snapshots, startup, threads)

SECTIONS: dict[str, Callable[[Bench], None]] = {
    "cpu": cpu.run,
    "size": size.run,
    "pack": pack.run,
    "decode": decode.run,
    "startup": startup.run,
    "threads": threads.run,
    "memory": memory.run,
    "sampling": sampling.run,
    "endurance": endurance.run,
    "keep": keep.run,
    "profilers": profilers.run,
    "snapshots": snapshots.run,
    "scaling": scaling.run,
    "page": page.run,
    "python": python.run,
    "attach": attach.run,
}
