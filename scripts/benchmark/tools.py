"""The tracers that are compared."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .measure import BenchError, Command, output_of


def writing_into(folder: Path, command: Command) -> Command:
    """The command, with `folder` emptied before each run."""

    def prepare() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if command.prepare:
            command.prepare()

    return replace(command, prepare=prepare)


def only_file(folder: Path) -> Path:
    files = list(folder.iterdir())
    if len(files) != 1:
        raise BenchError(f"expected one trace in {folder}, found {len(files)}")
    return files[0]


@dataclass(frozen=True)
class Heapscribe:
    build: Path

    @property
    def decoder(self) -> Path:
        return self.build / "decoder/heapscribe"

    def tracing(self, command: Command, folder: Path, **settings: str) -> Command:
        """sample="512K" sets HEAPSCRIBE_SAMPLE."""
        variables = {f"HEAPSCRIBE_{name.upper()}": value
                     for name, value in {"output": str(folder), **settings}.items()}
        return writing_into(folder, command.with_env(
            LD_PRELOAD=str(self.build / "preload/libheapscribe.so"), **variables))

    def report(self, trace: Path) -> Any:
        return json.loads(output_of(self.decoder, "report", "--json", "--top", "1", trace))


class Heaptrack:
    def __init__(self, program: str) -> None:
        found = shutil.which(program)
        if not found:
            raise BenchError(f"cannot find '{program}'; --no-heaptrack leaves it out")
        self.program = Path(found).resolve()
        self.name = output_of(self.program, "--version").strip()
        self.interpreter = self.program.parent.parent / "lib/heaptrack/libexec/heaptrack_interpret"
        self.printer = self.program.with_name("heaptrack_print")
        # Where it can be told not to, it must not open its window afterwards.
        self._flags = ["--record-only"] if b"--record-only" in self.program.read_bytes() else []

    def tracing(self, command: Command, folder: Path, *flags: str) -> Command:
        """The whole pipeline: the preload, the interpreter and the compressor."""
        return writing_into(
            folder, command.under(self.program, *self._flags, *flags, "-o", folder / "heaptrack"))
