"""tests/programs/symbols/names.c, recorded from a copy that a test may change."""

import shutil
from pathlib import Path

from harness import PROGRAMS, compile_program, decode_json, report, run

SOURCE = PROGRAMS / "symbols/names.c"
BLOCK_BYTES = 1234


def line_of(mark):
    lines = SOURCE.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"line: {mark} " in line)


WITH_LINES = [(name, line_of(name)) for name in ("inlined", "hidden", "visible", "main")]
WITHOUT_LINES = [("hidden", None), ("visible", None), ("main", None)]
UNNAMED = [(None, None)] * 3


def install(folder, *flags, **options):
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(compile_program(SOURCE, *flags, **options), Path(folder) / "names"))


def split_debug_file(program, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run(["objcopy", "--only-keep-debug", program, debug_file])
    run(["strip", program])


def own_frames(document):
    """The program's own frames of its one block, up to main."""
    site, = [site for site in document.sites if site["allocated_bytes"] == BLOCK_BYTES]
    module = site["stack"][0]["module"]
    count = next(i for i, frame in enumerate(site["stack"]) if frame["module"] != module)
    return [(frame["function"], frame["line"]) for frame in site["stack"][:count]]


def frames_in(trace, *arguments, **options):
    return own_frames(report(trace, *arguments, **options))


def module_in(trace, *arguments, name="names", **options):
    modules = decode_json("modules", *arguments, trace, **options)["modules"]
    return next(module for module in modules if Path(module["path"]).name == name)
