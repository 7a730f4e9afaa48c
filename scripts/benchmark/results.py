"""Printing tables, and judging figures against their targets."""

import statistics
from dataclasses import dataclass
from typing import Iterable, Literal, Mapping, Sequence

MIB = 1024 * 1024


class Table:
    """Prints each row as it is measured."""

    def __init__(self, title: str, *headings: str) -> None:
        """A heading has one line, or two that are split by a newline."""
        split = [heading.rpartition("\n") for heading in headings]
        self._widths = [max(len(above), len(below), 7) for above, _, below in split]
        self._widths[0] = max(self._widths[0], 16)
        print(f"\n{title}\n")
        if any(above for above, _, _ in split):
            self.row(*(above for above, _, _ in split))
        self.row(*(below for _, _, below in split))

    def row(self, label: str, *cells: str) -> None:
        figures = (cell.rjust(width) for cell, width in zip(cells, self._widths[1:]))
        print("  ".join([label.ljust(self._widths[0]), *figures]).rstrip(), flush=True)


@dataclass(frozen=True)
class Verdict:
    what: str
    value: float
    bound: Literal["at least", "at most"]
    limit: float

    @property
    def met(self) -> bool:
        return self.value >= self.limit if self.bound == "at least" else self.value <= self.limit


class Targets:
    def __init__(self) -> None:
        self._verdicts: list[Verdict] = []

    def at_least(self, limit: float, what: str, value: float) -> None:
        self._verdicts.append(Verdict(what, value, "at least", limit))

    def at_most(self, limit: float, what: str, value: float) -> None:
        self._verdicts.append(Verdict(what, value, "at most", limit))

    def each_at_least(self, limit: float, what: str, values: Mapping[str, float]) -> None:
        if values:
            worst = min(values, key=lambda name: values[name])
            self.at_least(limit, f"{what}, worst ({worst})", values[worst])

    def each_at_most(self, limit: float, what: str, values: Mapping[str, float]) -> None:
        if values:
            worst = max(values, key=lambda name: values[name])
            self.at_most(limit, f"{what}, worst ({worst})", values[worst])

    def print(self) -> None:
        if self._verdicts:
            print("\nTargets, judged on what this run measured\n")
        for verdict in self._verdicts:
            print(f"{'met' if verdict.met else 'MISSED':6}  {verdict.value:8.3f}  "
                  f"{f'{verdict.bound} {verdict.limit:g}':12}  {verdict.what}")


def geometric_mean(values: Iterable[float]) -> float:
    return statistics.geometric_mean(values)


def formatted(figures: Sequence[float], formats: Sequence[str]) -> list[str]:
    return [format(figure, spec) for figure, spec in zip(figures, formats, strict=True)]
