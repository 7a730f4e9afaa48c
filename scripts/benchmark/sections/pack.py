"""How large packed traces are, beside heaptrack's files, which also carry their symbols."""

from .. import measure
from ..context import Bench, column
from ..programs import Workload
from ..results import geometric_mean

SHARE_OF_HEAPTRACK = 5


def run(bench: Bench) -> None:
    def packed_bytes(workload: Workload, *flags: str) -> int:
        packed = bench.folder / "packed.hst"
        measure.output_of(bench.heapscribe.decoder, "pack", *flags, bench.trace(workload),
                          "-o", packed)
        reports = [bench.heapscribe.report(path) for path in (bench.trace(workload), packed)]
        if any(reports[0][part] != reports[1][part] for part in ("totals", "sites")):
            raise measure.BenchError(f"the packed trace of {workload.name} gives another report")
        return packed.stat().st_size

    def figures_of(workload: Workload) -> list[float]:
        slim = packed_bytes(workload, "--slim")
        figures = [bench.trace(workload).stat().st_size / 1024, packed_bytes(workload) / 1024,
                   slim / 1024, slim / bench.allocations(workload)]
        for heaptrack in bench.heaptracks:
            theirs = bench.interpreted_trace(workload, heaptrack).stat().st_size
            figures += [theirs / 1024, slim / theirs]
        return figures

    columns = [("trace\nKiB", ",.0f"), ("pack\nKiB", ",.0f"), ("--slim\nKiB", ",.0f"),
               ("bytes each", ".3f")]
    for heaptrack in bench.heaptracks:
        columns += [(f"{heaptrack.name}\nKiB", ",.0f"), ("--slim / it", ".2f")]
    rows = bench.tabulate("Size with symbols", columns, figures_of)

    if bench.heaptracks:
        bench.targets.at_most(1, "the size of pack --slim over heaptrack's, mean",
                              geometric_mean(column(rows, SHARE_OF_HEAPTRACK).values()))
