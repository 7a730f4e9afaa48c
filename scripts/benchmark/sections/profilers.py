"""Other ways to learn where memory goes, for scale. They run once each: massif is slow."""

from pathlib import Path

from .. import measure
from ..context import Bench
from ..measure import Command
from ..programs import Workload
from ..tools import only_file, writing_into


def on_jemalloc(command: Command) -> Command:
    return command.with_env(LD_PRELOAD="libjemalloc.so.2")


def jemalloc_profiling(command: Command, folder: Path, log2_sample_bytes: int) -> Command:
    options = f"prof:true,prof_final:true,lg_prof_sample:{log2_sample_bytes}"
    return writing_into(folder, on_jemalloc(command).with_env(
        MALLOC_CONF=f"{options},prof_prefix:{folder}/jemalloc"))


def run(bench: Bench) -> None:
    def slowdown(plain: Command, profiled: Command) -> float:
        base, usage = measure.interleaved([plain, profiled], 1)
        only_file(bench.scratch)  # Or it did not profile at all.
        return usage.cpu_seconds / base.cpu_seconds

    def figures_of(workload: Workload) -> list[float]:
        plain = bench.command(workload)
        massif = plain.under("valgrind", "--tool=massif", f"--massif-out-file={bench.scratch}/out")
        return [slowdown(plain, bench.heapscribe.tracing(plain, bench.scratch)),
                slowdown(plain, writing_into(bench.scratch, massif)),
                slowdown(on_jemalloc(plain), jemalloc_profiling(plain, bench.scratch, 0)),
                slowdown(on_jemalloc(plain), jemalloc_profiling(plain, bench.scratch, 19))]

    bench.tabulate("Slowdown under other profilers; jemalloc's is against plain jemalloc",
                   [("heapscribe", ".2f"), ("massif", ".1f"), ("jemalloc\nevery block", ".1f"),
                    ("jemalloc\nevery 512 KiB", ".2f")], figures_of)
