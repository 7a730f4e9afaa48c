"""What recording every allocation costs."""

from .. import measure
from ..context import Bench, column, only
from ..programs import Workload
from ..results import geometric_mean

# The method cannot tell less than this share of the untraced time from nothing, so less counts as
# this much. That keeps noise from making a ratio huge.
LEAST_ADDED_SHARE = 0.01

SLOWDOWN, TIMES_CHEAPER = 2, 7


def run(bench: Bench) -> None:
    def figures_of(workload: Workload) -> list[float]:
        plain = bench.command(workload)
        allocations = bench.allocations(workload)
        traced = bench.heapscribe.tracing(plain, bench.scratch)
        alone, traced_alone = measure.interleaved([plain, traced], bench.rounds)
        seconds = alone.cpu_seconds
        ours, *theirs = bench.slowdowns(workload, [
            traced, *(heaptrack.tracing(plain, bench.scratch) for heaptrack in bench.heaptracks)])

        def added_ns(slowdown: float) -> float:
            return max(slowdown - 1, LEAST_ADDED_SHARE) * seconds * 1e9 / allocations

        figures = [allocations, seconds, ours, traced_alone.wall_seconds / alone.wall_seconds,
                   added_ns(ours)]
        for slowdown in theirs:
            figures += [slowdown, added_ns(slowdown), added_ns(slowdown) / added_ns(ours)]
        return figures

    columns = [("allocations", ",.0f"), ("untraced\nCPU s", ".2f"),
               ("heapscribe\nslowdown", ".2f"), ("in wall\ntime", ".2f"), ("added ns", ".0f")]
    for heaptrack in bench.heaptracks:
        columns += [(f"{heaptrack.name}\nslowdown", ".2f"), ("added ns", ".0f"), ("x ours", ".1f")]
    rows = bench.tabulate("CPU time; added ns are per allocation and its free", columns, figures_of,
                          with_held_out=True)
    tuned, held_out = only(rows, bench.workloads), only(rows, bench.held_out)
    if not tuned:
        return

    targets = bench.targets
    slowdowns = column(tuned, SLOWDOWN)
    targets.at_most(1.25, "slowdown, mean", geometric_mean(slowdowns.values()))
    targets.each_at_most(1.8, "slowdown with threads", {
        workload.name: slowdowns[workload.name]
        for workload in bench.workloads if workload.threaded})
    compared = {"slowdown": SLOWDOWN}
    if bench.heaptracks:
        what = "heaptrack's added CPU over ours"
        ratios = column(tuned, TIMES_CHEAPER)
        targets.at_least(20, f"{what}, mean", geometric_mean(ratios.values()))
        targets.each_at_least(12, what, ratios)
        compared[what] = TIMES_CHEAPER
    for what, index in compared.items() if held_out else ():
        theirs, ours = (geometric_mean(column(part, index).values()) for part in (held_out, tuned))
        targets.at_most(0.25, f"{what}: how far the held-out mean is from the others'",
                        abs(theirs / ours - 1))
