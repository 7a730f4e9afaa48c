"""What sampling costs, beside the profiler that is built into jemalloc."""

from ..context import Bench, column
from ..programs import Workload
from ..results import geometric_mean
from ..tools import only_file
from .profilers import jemalloc_profiling, on_jemalloc

LOG2_INTERVAL = 19


def run(bench: Bench) -> None:
    def figures_of(workload: Workload) -> list[float]:
        plain = bench.command(workload)
        sampled = bench.heapscribe.tracing(plain, bench.scratch, sample=str(1 << LOG2_INTERVAL))
        ours, = bench.slowdowns(workload, [sampled])
        trace_bytes = only_file(bench.scratch).stat().st_size

        profiled = jemalloc_profiling(plain, bench.scratch, LOG2_INTERVAL)
        theirs, = bench.slowdowns(workload, [profiled], plain=on_jemalloc(plain))
        only_file(bench.scratch)  # Or it did not profile at all.
        return [ours, theirs, trace_bytes / 1024]

    rows = bench.tabulate(
        "Sampling at 512 KiB: CPU time over the untraced; jemalloc's is over plain jemalloc",
        [("heapscribe", ".3f"), ("jemalloc", ".3f"), ("our trace\nKiB", ".0f")], figures_of)
    ours, theirs = (geometric_mean(column(rows, index).values()) for index in (0, 1))
    bench.targets.at_most(1.03, "slowdown when sampling at 512 KiB, mean", ours)
    bench.targets.at_most(1, "the same over that of jemalloc's profiler", ours / theirs)
