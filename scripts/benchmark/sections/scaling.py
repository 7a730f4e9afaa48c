"""Does ten times the input take about ten times the time and memory, in every command?"""

import shutil
from pathlib import Path

from .. import measure
from ..context import Bench
from ..measure import Command, Word
from ..programs import compile_c
from ..results import Table

COUNTS = {"processes": 100, "forks": 50, "threads": 500, "modules": 100, "marks": 500,
          "stacks": 20000}
COMMANDS: list[list[Word]] = [
    ["report"], ["report", "--json"], ["growth"], ["timeline"], ["ledger"], ["leaks"],
    ["retainers"], ["map"], ["check", "--max-peak", "1G"], ["diff", "--from", "start"],
    ["modules"], ["events", "--last", "10"], ["export", "--format", "pprof"], ["html"]]


def _modules(folder: Path, count: int) -> Path:
    folder.mkdir(exist_ok=True)
    source = folder / "module.c"
    source.write_text("#include <stdlib.h>\nvoid *p; void allocate(void) { p = malloc(100); }\n")
    measure.run(Command(["gcc", "-g", "-shared", "-fPIC", source, "-o", folder / "0.so"]))
    for number in range(1, count):
        shutil.copy(folder / "0.so", folder / f"{number}.so")
    return folder


def _record(bench: Bench, kind: str, count: int, **settings: str) -> Path:
    folder = bench.folder / f"{kind}{count}"
    words: list[Word] = [compile_c("many", bench.folder), kind, str(count)]
    if kind == "modules":
        words.append(_modules(bench.folder / "modules", count))
    measure.run(bench.heapscribe.tracing(Command(words), folder, **settings))
    return folder


def _cost(bench: Bench, words: list[Word], folder: Path) -> tuple[float, int]:
    command = Command([bench.heapscribe.decoder, *words, folder], stdout=bench.folder / "answer")
    runs = [measure.usage_and_peak_rss_bytes(command) for _ in range(min(bench.rounds, 2))]
    return min(usage.cpu_seconds for usage, _ in runs), runs[0][1]


def run(bench: Bench) -> None:
    folders = {kind: [_record(bench, kind, count * factor, snapshot="exit") for factor in (1, 10)]
               for kind, count in COUNTS.items()}
    table = Table("Ten times the input: CPU time / memory, as factors", "", *COUNTS)
    times, memories = {}, {}
    for words in COMMANDS:
        name, cells = " ".join(map(str, words[:1 + ("--json" in words)])), []
        for kind, pair in folders.items():
            (seconds, size), (more_seconds, more_size) = (_cost(bench, words, f) for f in pair)
            key = f"{name} of {kind}"
            times[key], memories[key] = more_seconds / seconds, more_size / size
            cells.append(f"{times[key]:.1f} / {memories[key]:.1f}")
        table.row(name, *cells)
    bench.targets.each_at_most(12, "time for ten times the input", times)
    bench.targets.each_at_most(12, "memory for ten times the input", memories)

    folder = _record(bench, "processes", 2500)
    seconds = measure.run(Command([bench.heapscribe.decoder, "report", folder])).wall_seconds
    bench.targets.at_most(10, "seconds to report 5,001 traces", seconds)
