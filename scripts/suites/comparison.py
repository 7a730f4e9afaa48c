"""Runs the parts of a suite with and without the tracer, and says what differs."""

import json
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

from . import sandbox
from .catalog import Results, Suite, SuiteError

# A part in which a test differs is run this often on each side. It is run whole, since a test may
# fail only after those before it.
ROUNDS = 3

# Of a part's traces, the largest is read, and one in this many.
TRACES_PER_SAMPLE = 25

# Counts as a test, so that a crash after the last real one is noticed.
EXIT_STATUS = "(exit status)"


class Comparison:
    def __init__(self, suite: Suite, build: Path) -> None:
        self.suite = suite
        self.library = build / "preload/libheapscribe.so"
        self.decoder = build / "decoder/heapscribe"
        self.logs = suite.folder / "logs"
        self.counts: Counter[str] = Counter()
        self.failures = 0
        self.logs.mkdir(parents=True, exist_ok=True)

    def _fail(self, part: str, message: str) -> None:
        self.failures += 1
        print(f"FAILED {part}: {message}")

    def _check_trace(self, part: str, trace: Path) -> None:
        # All of a Python's stacks would take gigabytes, and only the totals are needed.
        done = subprocess.run([self.decoder, "report", "--json", "--top", "1", trace],
                              capture_output=True, text=True, timeout=sandbox.MOST_SECONDS)
        self.counts["read"] += 1
        if done.returncode != 0:
            self._fail(part, f"{trace.name} does not open\n{done.stderr}")
            return
        report = json.loads(done.stdout)
        if report["ending"]["kind"] == "damaged":
            self._fail(part, f"{trace.name} is damaged\n{done.stderr}")
        elif (unmatched := report["totals"]["unmatched_frees"]) != 0:
            self._fail(part, f"{trace.name} has {unmatched} unmatched frees\n{done.stderr}")

    def _check_traces(self, part: str, folder: Path) -> None:
        traces = sorted(folder.iterdir(), key=lambda trace: trace.stat().st_size, reverse=True)
        self.counts["traces"] += len(traces)
        if not traces:
            self._fail(part, "no trace was written")
        for trace in traces[::TRACES_PER_SAMPLE]:
            self._check_trace(part, trace)

    def _run(self, part: str, side: str, round_number: int) -> Results:
        log = self.logs / f"{part}.{side}.{round_number}.log"
        variables = dict(self.suite.variables)
        with sandbox.scratch_folder() as scratch:
            command = self.suite.set_up(part, scratch)
            (scratch / "traces").mkdir()
            shutil.copy(self.library, scratch)
            if side == "traced":
                variables["LD_PRELOAD"] = str(sandbox.INSIDE / self.library.name)
                variables["HEAPSCRIBE_OUTPUT"] = str(sandbox.INSIDE / "traces")

            start = time.monotonic()
            status = sandbox.run(command, scratch, variables, log)
            if round_number == 1:
                self.counts[f"{side} ms"] += round((time.monotonic() - start) * 1000)
            if status is None:
                print(f"{part}: ended after {sandbox.MOST_SECONDS} s, {side}")
            if side == "traced":
                self._check_traces(part, scratch / "traces")
            results = self.suite.results(log.read_text(errors="replace"), scratch)
        if not results and status != 0 and side == "untraced":
            raise SuiteError(f"{part} ran no test, even untraced. See {log}")
        return {**results, EXIT_STATUS: status == 0}

    def _judge(self, part: str, tests: list[str]) -> None:
        """Each of the tests has passed once untraced, and not traced."""
        passes = {"untraced": Counter(tests), "traced": Counter[str]()}
        for round_number in range(2, ROUNDS + 1):
            for side, counter in passes.items():
                results = self._run(part, side, round_number)
                counter.update(test for test in tests if results.get(test))

        for test in tests:
            untraced, traced = passes["untraced"][test], passes["traced"][test]
            message = f"{test} passed {untraced} of {ROUNDS} times untraced, and {traced} traced"
            # Chance explains one failure more on the traced side, but hardly two.
            if untraced - traced > 1:
                self.counts["differ"] += test != EXIT_STATUS
                self._fail(part, message)
            else:
                self.counts["flaky"] += test != EXIT_STATUS
                print(f"flaky {part}: {message}")

    def compare(self, part: str) -> None:
        for old_log in self.logs.glob(f"{part}.*.log"):
            old_log.unlink()
        untraced, traced = self._run(part, "untraced", 1), self._run(part, "traced", 1)
        tests = untraced.keys() - {EXIT_STATUS}
        self.counts["tests"] += len(tests)
        self.counts["untraced"] += sum(untraced[test] for test in tests)
        self.counts["traced"] += sum(traced.get(test, False) for test in tests)
        if differing := [test for test in untraced if untraced[test] and not traced.get(test)]:
            self._judge(part, differing)

    def conclude(self, name: str) -> bool:
        """Prints the counts, and returns whether the tracer did no harm."""
        counts = self.counts
        print(f"{name}: of {counts['tests']} tests, "
              f"{counts['untraced']} passed untraced in {counts['untraced ms'] // 1000} s "
              f"and {counts['traced']} traced in {counts['traced ms'] // 1000} s; "
              f"{counts['differ']} differ, {counts['flaky']} flaky\n"
              f"{name}: read {counts['read']} of {counts['traces']} traces; "
              f"the output is in {self.logs}")
        if counts["untraced"] * 2 <= counts["tests"]:
            raise SuiteError("too few tests pass untraced for the comparison to mean anything")
        return self.failures == 0
