"""Compiling tests/programs/ on demand. The results are kept in the build directory."""

import fcntl
import hashlib
from pathlib import Path

from .paths import BUILD, PROGRAMS, ROOT
from .process import run
from .target import compiler_command

INCLUDE = ROOT / "preload/include"
CACHE = BUILD / "test-programs"

# Without builtins and sibling calls, every allocation and every frame of the source is there.
DEFAULT_FLAGS = ["-g", "-O1", "-fno-builtin", "-fno-optimize-sibling-calls", "-pthread",
                 "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{INCLUDE}"]
CXX_COMPILERS = {"gcc": "g++", "clang": "clang++"}


def compile_program(source, *flags, compiler="gcc", name=None):
    """Gives the path of `source`, a file in tests/programs/, built with the defaults and `flags`.

    `flags` follow the source, so they may name libraries and further sources. A .cpp file gets
    the C++ compiler of the same family. Other tests share the result: copy it before changing it.
    """
    source = PROGRAMS / source
    if source.suffix == ".cpp":
        compiler = CXX_COMPILERS.get(compiler, compiler)
    command = [*compiler_command(compiler), *DEFAULT_FLAGS, str(source), *map(str, flags)]
    folder = CACHE / f"{source.stem}-{_digest(command)}"
    output = folder / (name or source.stem)

    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / f".{output.name}.built", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if not stamp.read() or not output.exists():
            run([*command, "-o", output], cwd=folder)
            stamp.write("built\n")
    return output


def compile_library(source, *flags, compiler="gcc", name=None):
    """As compile_program, for a shared library, by default named lib<source>.so."""
    return compile_program(source, "-shared", "-fPIC", *flags, compiler=compiler,
                           name=name or f"lib{Path(source).stem}.so")


def _digest(command):
    named_files = [Path(word) for word in command if word.startswith("/")]
    headers = sorted([*PROGRAMS.rglob("*.h"), *INCLUDE.glob("*.h")])
    digest = hashlib.sha256(repr(command).encode())
    for path in named_files + headers:
        if path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
