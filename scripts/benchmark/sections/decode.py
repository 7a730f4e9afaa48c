"""From a trace to a printed report, symbols included."""

from .. import measure
from ..context import Bench
from ..measure import Command
from ..programs import Workload
from ..results import MIB, geometric_mean
from ..tools import Heaptrack


def _heaptrack_steps(bench: Bench, workload: Workload, heaptrack: Heaptrack) -> list[Command]:
    """Its two programs, on files that are already decompressed."""
    index = bench.heaptracks.index(heaptrack)
    raw, interpreted = (bench.folder / f"decode{index}.{kind}" for kind in ("raw", "interpreted"))
    compressed = bench.raw_trace(workload, heaptrack)
    measure.run(Command(["zstd" if compressed.suffix == ".zst" else "gzip", "-dc"],
                        stdin=compressed, stdout=raw))
    return [Command([heaptrack.interpreter], stdin=raw, stdout=interpreted),
            Command([heaptrack.printer, interpreted])]


def run(bench: Bench) -> None:
    def figures_of(workload: Workload) -> list[float]:
        tools = [[Command([bench.heapscribe.decoder, "report", bench.trace(workload)])],
                 *(_heaptrack_steps(bench, workload, heaptrack) for heaptrack in bench.heaptracks)]
        usages = iter(measure.interleaved([step for tool in tools for step in tool], bench.rounds))
        figures: list[float] = []
        for steps in tools:
            figures += [next(usages).wall_seconds for _ in steps]
            figures += [measure.peak_rss_bytes(step) / MIB for step in steps]
        return figures

    columns = [("report\ns", ".3f"), ("MiB", ".1f")]
    for heaptrack in bench.heaptracks:
        columns += [(f"{heaptrack.name}\ninterpret s", ".3f"), ("print s", ".3f"),
                    ("interpret\nMiB", ".1f"), ("print\nMiB", ".1f")]
    rows = bench.tabulate("Decoding: wall time and peak RSS", columns, figures_of)
    if not bench.heaptracks:
        return

    both, print_alone, memory = {}, {}, {}
    for name, (seconds, mib, interpret_s, print_s, interpret_mib, print_mib, *_) in rows.items():
        both[name] = (interpret_s + print_s) / seconds
        print_alone[name] = print_s / seconds
        memory[name] = mib / max(interpret_mib, print_mib)
    what = "heaptrack's interpret and print time over report's"
    bench.targets.at_least(3, f"{what}, mean", geometric_mean(both.values()))
    bench.targets.each_at_least(3, what, both)
    bench.targets.each_at_least(1, "heaptrack_print's time over report's", print_alone)
    bench.targets.each_at_most(1, "report's memory over that of heaptrack's larger step", memory)
