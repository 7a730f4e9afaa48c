"""The instruction decoder and the trampolines, against Zydis."""

import re
from pathlib import Path

import pytest

from harness import ROOT, compile_program, run
from harness.target import MACHINE

pytestmark = [pytest.mark.library, pytest.mark.skipif(MACHINE != "x86_64", reason="x86-64 only")]


def compare(files):
    """Gives the number of functions, and of those whose entries were accepted."""
    built = compile_program("attach/compare_decoders.c", "-O2", "-lZydis",
                            ROOT / "preload/patch/x86_instruction.c",
                            ROOT / "preload/patch/trampoline_x86_64.c")
    summary = run([built, *files], timeout=1800).stdout
    print(summary)
    functions, accepted, _, disagreements = map(int, re.findall(r"\d+", summary))
    assert disagreements == 0
    return functions, accepted


def library(name):
    return Path(run(["gcc", f"-print-file-name={name}"]).stdout.strip()).resolve()


def test_glibc_and_the_allocators():
    functions, accepted = compare(map(library, [
        "libc.so.6", "libjemalloc.so", "libtcmalloc.so", "libmimalloc.so", "libstdc++.so"]))
    assert accepted > 0.9 * functions > 5000


@pytest.mark.slow
def test_every_library_of_the_system():
    folder = library("libc.so.6").parent
    files = {path.resolve() for path in folder.rglob("*.so*") if path.is_file()}
    functions, accepted = compare(sorted(files))
    assert accepted > 0.9 * functions > 50000
