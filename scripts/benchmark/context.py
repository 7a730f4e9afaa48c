"""What the sections share: the options, the tools, and traces that are recorded once."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Sequence

from . import measure
from .measure import Command
from .programs import CORE, HELD_OUT, WIDER, Workload
from .results import Table, Targets, formatted, geometric_mean
from .tools import Heapscribe, Heaptrack, only_file

# Figures by workload name, then by column.
Rows = dict[str, Sequence[float]]


@dataclass
class Bench:
    folder: Path
    heapscribe: Heapscribe
    heaptracks: list[Heaptrack]  # The targets are judged against the first.
    workloads: list[Workload]
    held_out: list[Workload]
    rounds: int
    targets: Targets = field(default_factory=Targets)
    _commands: dict[str, Command] = field(default_factory=dict)
    _allocations: dict[str, int] = field(default_factory=dict)

    @property
    def scratch(self) -> Path:
        """For output that the next run may replace."""
        return self.folder / "scratch"

    def command(self, workload: Workload) -> Command:
        if workload.name not in self._commands:
            self._commands[workload.name] = workload.set_up(self.folder)
        return self._commands[workload.name]

    def trace(self, workload: Workload) -> Path:
        folder = self.folder / "traces" / workload.name
        return _recorded(self.heapscribe.tracing(self.command(workload), folder), folder)

    def raw_trace(self, workload: Workload, heaptrack: Heaptrack) -> Path:
        """What `heaptrack --raw` leaves: compressed, and not yet symbolized."""
        folder = self.folder / f"raw{self.heaptracks.index(heaptrack)}" / workload.name
        return _recorded(heaptrack.tracing(self.command(workload), folder, "--raw"), folder)

    def interpreted_trace(self, workload: Workload, heaptrack: Heaptrack) -> Path:
        """What heaptrack leaves by default."""
        folder = self.folder / f"interpreted{self.heaptracks.index(heaptrack)}" / workload.name
        return _recorded(heaptrack.tracing(self.command(workload), folder), folder)

    def allocations(self, workload: Workload) -> int:
        if workload.name not in self._allocations:
            report = self.heapscribe.report(self.trace(workload))
            if not report["complete"]:
                raise measure.BenchError(f"the trace of {workload.name} is incomplete")
            self._allocations[workload.name] = report["totals"]["allocations"]
        return self._allocations[workload.name]

    def slowdowns(self, workload: Workload, others: Sequence[Command],
                  plain: Command | None = None) -> list[float]:
        """The CPU time of each command, over that of `plain` or else the untraced workload."""
        plain = plain or self.command(workload)
        if workload.threaded:
            base, *rest = measure.interleaved([plain, *others], self.rounds)
            return [usage.cpu_seconds / base.cpu_seconds for usage in rest]
        return [statistics.median(measure.cpu_ratio_side_by_side(plain, other)
                                  for _ in range(self.rounds)) for other in others]

    def tabulate(self, title: str, columns: Sequence[tuple[str, str]],
                 figures_of: Callable[[Workload], Sequence[float]],
                 with_held_out: bool = False) -> Rows:
        """Prints a row for each workload, then geometric means. A column is (heading, format)."""
        table = Table(title, "", *(heading for heading, _ in columns))
        formats = [spec for _, spec in columns]
        rows: Rows = {}
        for workload in self.workloads + (self.held_out if with_held_out else []):
            rows[workload.name] = figures_of(workload)
            mark = "" if workload in CORE else " +" if workload in WIDER else " *"
            table.row(workload.name + mark, *formatted(rows[workload.name], formats))

        core, wider = only(rows, CORE), only(rows, WIDER)
        groups = {"mean, core": core, "mean, wider +": wider} if core and wider else {}
        groups |= {"mean": core | wider, "mean, held out *": only(rows, HELD_OUT)}
        for label, group in groups.items():
            if len(group) > 1:
                means = [geometric_mean(figures) for figures in zip(*group.values())]
                table.row(label, *formatted(means, formats))
        return rows


def only(rows: Rows, workloads: Sequence[Workload]) -> Rows:
    return {workload.name: rows[workload.name] for workload in workloads if workload.name in rows}


def column(rows: Rows, index: int) -> dict[str, float]:
    return {name: row[index] for name, row in rows.items()}


def _recorded(command: Command, folder: Path) -> Path:
    if not folder.exists():
        measure.run(command)
    return only_file(folder)
