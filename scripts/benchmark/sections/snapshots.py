"""A snapshot of ten million blocks, its image, and a whole leak check beside memcheck's."""

import json
import re

from .. import measure
from ..context import Bench
from ..measure import Command, Word
from ..programs import Workload, compile_c
from ..results import Table, geometric_mean
from ..tools import only_file

GB = 1e9


def _big_heap(bench: Bench) -> None:
    folder, image = bench.folder / "big_heap_trace", bench.folder / "big_heap.hsi"
    answer = bench.folder / "answer.json"
    table = Table("Ten million blocks, 1 GB, 20 million pointers", "", "wall s", "CPU s", "peak GB")

    def step(label: str, *words: Word) -> tuple[float, float]:
        usage, peak_bytes = measure.usage_and_peak_rss_bytes(
            Command([bench.heapscribe.decoder, *words], stdout=answer))
        gigabytes = peak_bytes / GB
        table.row(label, f"{usage.wall_seconds:.3f}", f"{usage.cpu_seconds:.3f}",
                  f"{gigabytes:.2f}")
        return usage.wall_seconds, gigabytes

    program = Command([compile_c("big_heap", bench.folder)])
    usage = measure.run(bench.heapscribe.tracing(program, folder, snapshot="exit"))
    table.row("whole run", f"{usage.wall_seconds:.3f}", f"{usage.cpu_seconds:.3f}")
    trace = only_file(folder)

    analyses = [step(command, command, "--json", trace) for command in ("leaks", "retainers")]
    retainers = json.loads(answer.read_text())
    if retainers["roots"][0]["retained_blocks"] != 10_000_000:
        raise measure.BenchError("the list of big_heap is not retained whole")
    pause_seconds = retainers["snapshot"]["pause_us"] / 1e6
    table.row("pause", f"{pause_seconds:.3f}")

    image_seconds, _ = step("image", "image", trace, "-o", image)
    address = retainers["roots"][0]["holds"][0]["address"]
    inspect_seconds = min(step("inspect", "inspect", image, address)[0] for _ in range(3))
    image.unlink()

    bench.targets.at_most(2, "seconds of pause for ten million blocks", pause_seconds)
    bench.targets.at_most(20, "seconds to analyse them", max(wall for wall, _ in analyses))
    bench.targets.at_most(2, "GB to analyse them", max(memory for _, memory in analyses))
    bench.targets.at_most(2, "the time of image over that of leaks", image_seconds / analyses[0][0])
    bench.targets.at_most(50, "milliseconds to inspect their image", inspect_seconds * 1000)


def _against_memcheck(bench: Bench) -> None:
    def figures_of(workload: Workload) -> list[float]:
        command, log = bench.command(workload), bench.folder / "memcheck.log"
        ours = measure.run(bench.heapscribe.tracing(command, bench.scratch, snapshot="exit"))
        answer = bench.folder / "answer.json"
        decoding = measure.run(Command([bench.heapscribe.decoder, "leaks", "--top", "1",
                                        only_file(bench.scratch)], stdout=answer))
        theirs = measure.run(command.under("valgrind", "--leak-check=full",
                                           f"--log-file={log}"))
        if not re.search("LEAK SUMMARY|no leaks are possible", log.read_text()):
            raise measure.BenchError(f"memcheck did not check {workload.name}")
        wall = ours.wall_seconds + decoding.wall_seconds
        cpu = ours.cpu_seconds + decoding.cpu_seconds
        return [wall, cpu, theirs.wall_seconds, theirs.cpu_seconds, theirs.cpu_seconds / cpu]

    rows = bench.tabulate("A whole leak check: the run and the report",
                          [("heapscribe\nwall s", ".2f"), ("CPU s", ".2f"),
                           ("memcheck\nwall s", ".2f"), ("CPU s", ".2f"), ("CPU\nratio", ".1f")],
                          figures_of)
    bench.targets.at_least(10, "memcheck's CPU time over a whole leak check's, mean",
                           geometric_mean(row[-1] for row in rows.values()))


def run(bench: Bench) -> None:
    _big_heap(bench)
    _against_memcheck(bench)
