"""Running commands under the library, with LD_PRELOAD alone."""

from dataclasses import dataclass
from pathlib import Path

from . import decoder, target
from .paths import LIBRARY
from .process import Result, run, start


@dataclass
class TracedRun(Result):
    folder: Path  # Where the command started, and so where its traces are by default.

    @property
    def traces(self):
        return sorted(self.folder.rglob("*.hst"))

    @property
    def trace(self):
        assert len(self.traces) == 1, f"not one trace but {self.traces}\nstderr: {self.stderr}"
        return self.traces[0]

    def report(self, *arguments):
        return decoder.report(self.trace, *arguments)

    def reports(self):
        return [decoder.report(trace) for trace in self.traces]


class Tracer:
    """Runs each command in a new folder under `base`, or in `cwd`.

    Settings are keywords: depth=8 sets HEAPSCRIBE_DEPTH. `preload` is the list for LD_PRELOAD.
    Other options are those of `run`. A sampled run is seeded, unless it says seed=None.
    """

    SETTINGS = ("output", "follow", "only", "depth", "sample", "mmap", "snapshot", "contents",
                "seed", "signal", "paused", "max_size", "log", "python", "patch")

    def __init__(self, base):
        self._base = base
        self._folder_count = 0

    def new_folder(self):
        self._folder_count += 1
        folder = self._base / f"run{self._folder_count}"
        folder.mkdir()
        return folder

    def run(self, command, **options):
        options = self._traced(command, **options)
        return TracedRun(**vars(run(**options)), folder=Path(options["cwd"]))

    def start(self, command, *, cwd, **options):
        """A context manager that gives the Popen, for a program that runs beside the test."""
        return start(**self._traced(command, cwd=cwd, **options))

    def run_unharmed(self, command, *, preload=(LIBRARY,), **options):
        """As run, and asserts that output and exit status are those of an untraced run."""
        others = [library for library in preload if library != LIBRARY]
        untraced = self.run(command, preload=others, **options)
        traced = self.run(command, preload=preload, **options)
        assert traced.stderr == untraced.stderr
        assert traced.stdout == untraced.stdout
        assert traced.returncode == untraced.returncode
        return traced

    def _traced(self, command, *, preload=(LIBRARY,), cwd=None, env=None, **options):
        variables = {"LD_PRELOAD": ":".join(map(str, preload)) or None}
        if options.get("sample"):
            options.setdefault("seed", 1)
        for name in self.SETTINGS:
            variables["HEAPSCRIBE_" + name.upper()] = options.pop(name, None)
        command, env = target.launch(command, {**variables, **(env or {})})
        return {"command": command, "cwd": cwd or self.new_folder(), "env": env, **options}
