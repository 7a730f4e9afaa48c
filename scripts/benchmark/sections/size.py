"""How large the traces are."""

from ..context import Bench, column
from ..programs import Workload
from ..results import geometric_mean

SHARE_OF_HEAPTRACK = 3


def run(bench: Bench) -> None:
    def figures_of(workload: Workload) -> list[float]:
        allocations = bench.allocations(workload)
        ours = bench.trace(workload).stat().st_size
        figures = [ours / 1024, ours / allocations]
        for heaptrack in bench.heaptracks:
            theirs = bench.raw_trace(workload, heaptrack).stat().st_size
            figures += [theirs / allocations, ours / theirs]
        return figures

    columns = [("heapscribe\nKiB", ",.0f"), ("bytes each", ".2f")]
    for heaptrack in bench.heaptracks:
        columns += [(f"{heaptrack.name}\n--raw, each", ".2f"), ("ours / it", ".2f")]
    rows = bench.tabulate("Trace size, and bytes per allocation and its free", columns, figures_of)

    if bench.heaptracks:
        what = "our trace's size over heaptrack --raw's"
        shares = column(rows, SHARE_OF_HEAPTRACK)
        bench.targets.at_most(0.39, f"{what}, mean", geometric_mean(shares.values()))
        bench.targets.each_at_most(1, what, shares)
