"""What a page costs to make, to send and to draw, and how large a compact report is."""

from pathlib import Path

from .. import generated, measure
from ..context import Bench
from ..measure import Command
from ..programs import compile_c
from ..results import Table

MB = 1e6
DRAW = Path(__file__).parents[3] / "tests/web/draw.js"


def _record(bench: Bench, name: str, command: Command) -> Path:
    measure.run(bench.heapscribe.tracing(command, bench.folder / name))
    return bench.folder / name


def run(bench: Bench) -> None:
    make = Command(["make", "-s", "-B", "-j2", "-C", generated.make_project(bench.folder, 200)])
    traces = {
        "empty": _record(bench, "empty_trace", Command(["/bin/true"])),
        **{workload.name: bench.trace(workload) for workload in bench.workloads},
        "make -j2": _record(bench, "make_traces", make),
        "10M blocks": _record(bench, "big_trace", Command([compile_c("big_heap", bench.folder)])),
    }
    table = Table("The page", "", "report s", "html s", "ratio", "page MB", "drawn ms",
                  "compact\nreport MB")
    decoder = bench.heapscribe.decoder
    page, saved = bench.folder / "page.html", bench.folder / "saved.json"
    ratios, sizes, drawn, compact = {}, {}, {}, {}
    for name, trace in traces.items():
        report, html = measure.interleaved([Command([decoder, "report", trace]),
                                            Command([decoder, "html", trace, "-o", page])],
                                           bench.rounds)
        measure.run(Command([decoder, "report", "--json", "--compact", "--merge", trace],
                            stdout=saved))
        ratios[name] = html.wall_seconds / report.wall_seconds
        sizes[name], compact[name] = page.stat().st_size / MB, saved.stat().st_size / MB
        drawn[name] = float(measure.output_of("node", DRAW, page))
        table.row(name, f"{report.wall_seconds:.3f}", f"{html.wall_seconds:.3f}",
                  f"{ratios[name]:.1f}", f"{sizes[name]:.2f}", f"{drawn[name]:.0f}",
                  f"{compact[name]:.2f}")

    del ratios["empty"]
    bench.targets.each_at_most(3, "html's time over report's", ratios)
    bench.targets.each_at_most(5, "MB of page", sizes)
    bench.targets.each_at_most(10, "time to draw, over an empty trace's",
                               {name: ms / drawn["empty"] for name, ms in drawn.items()})
    bench.targets.each_at_most(20, "MB of report --json --compact", compact)
