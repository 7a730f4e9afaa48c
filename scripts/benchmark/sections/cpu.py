"""What recording every allocation costs."""

from .. import measure
from ..context import Bench, column, core_only
from ..programs import Workload
from ..results import geometric_mean

# The method cannot tell less than this share of the untraced time from nothing, so less counts as
# this much. That keeps noise from making a ratio huge.
LEAST_ADDED_SHARE = 0.01

SLOWDOWN, TIMES_CHEAPER = 2, 6


def run(bench: Bench) -> None:
    def figures_of(workload: Workload) -> list[float]:
        plain = bench.command(workload)
        allocations = bench.allocations(workload)
        seconds = measure.interleaved([plain], bench.rounds)[0].cpu_seconds
        ours, *theirs = bench.slowdowns(workload, [
            bench.heapscribe.tracing(plain, bench.scratch),
            *(heaptrack.tracing(plain, bench.scratch) for heaptrack in bench.heaptracks)])

        def added_ns(slowdown: float) -> float:
            return max(slowdown - 1, LEAST_ADDED_SHARE) * seconds * 1e9 / allocations

        figures = [allocations, seconds, ours, added_ns(ours)]
        for slowdown in theirs:
            figures += [slowdown, added_ns(slowdown), added_ns(slowdown) / added_ns(ours)]
        return figures

    columns = [("allocations", ",.0f"), ("untraced\nCPU s", ".2f"),
               ("heapscribe\nslowdown", ".2f"), ("added ns", ".0f")]
    for heaptrack in bench.heaptracks:
        columns += [(f"{heaptrack.name}\nslowdown", ".2f"), ("added ns", ".0f"), ("x ours", ".1f")]
    rows = bench.tabulate("CPU time; added ns are per allocation and its free", columns, figures_of)

    targets = bench.targets
    slowdowns = column(rows, SLOWDOWN)
    targets.at_most(1.4, "slowdown, mean", geometric_mean(slowdowns.values()))
    targets.each_at_most(2, "slowdown with threads", {
        workload.name: slowdowns[workload.name]
        for workload in bench.workloads if workload.threaded})
    if not bench.heaptracks:
        return
    what = "heaptrack's added CPU over ours"
    for group, label, mean, each in (core_only(rows), "core", 7, 4), (rows, "all", 15, 8):
        if ratios := column(group, TIMES_CHEAPER):
            targets.at_least(mean, f"{what}, {label}, mean", geometric_mean(ratios.values()))
            targets.each_at_least(each, f"{what}, {label}", ratios)
