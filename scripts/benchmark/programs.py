"""The workloads: real programs, each run as one process on an input in workloads/."""

from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from . import generated, redis
from .measure import Command, output_of, run

INPUTS = Path(__file__).resolve().parent / "workloads"


@dataclass(frozen=True)
class Workload:
    name: str
    # Takes a folder for what the workload needs and writes.
    set_up: Callable[[Path], Command]
    threaded: bool = False


def compile_c(name: str, folder: Path) -> Path:
    program = folder / name
    if not program.exists():
        run(Command(["cc", "-O2", "-g", "-pthread", INPUTS / f"{name}.c", "-o", program]))
    return program


def _python(_: Path) -> Command:
    return Command(["/usr/bin/python3", "-S", INPUTS / "py_json.py"],
                   {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"})


def _cc1plus(_: Path) -> Command:
    return Command([output_of("g++", "-print-prog-name=cc1plus").strip(), "-quiet",
                    "-imultiarch", output_of("g++", "-print-multiarch").strip(), "-D_GNU_SOURCE",
                    "-std=c++17", "-O1", "-frandom-seed=1", INPUTS / "templates.cpp", "-o", "-"])


def _clang(_: Path) -> Command:
    return Command(["clang++", "-fintegrated-cc1", "-std=c++17", "-O1", "-S",
                    INPUTS / "templates.cpp", "-o", "-"])


def _perl(_: Path) -> Command:
    return Command(["perl", INPUTS / "hashes.pl"],
                   {"PERL_HASH_SEED": "0", "PERL_PERTURB_KEYS": "0"})


def _sqlite(_: Path) -> Command:
    return Command(["sqlite3", "-batch", "-init", INPUTS / "rows.sql", ":memory:", ".quit"])


def _cppcheck(folder: Path) -> Command:
    return Command(["cppcheck", "--quiet", "--enable=style", generated.c_source(folder, 60)])


def _clang_format(folder: Path) -> Command:
    return Command(["clang-format", "--style=LLVM", generated.c_source(folder, 600)])


def _xmllint(folder: Path) -> Command:
    return Command(["xmllint", "--xpath", "count(//item[contains(note, '7')]/tag[@weight > 50])",
                    generated.xml_catalogue(folder, 60000)])


def _doxygen(folder: Path) -> Command:
    settings = folder / "Doxyfile"
    settings.write_text(f"INPUT = {generated.c_source(folder, 300)}\n"
                        f"OUTPUT_DIRECTORY = {folder / 'doxygen'}\n"
                        "EXTRACT_ALL = YES\nSOURCE_BROWSER = YES\nGENERATE_LATEX = NO\n"
                        "HAVE_DOT = NO\nQUIET = YES\n")
    return Command(["doxygen", settings])


# The programs that the design was worked out on.
CORE = [
    Workload("python", _python),
    Workload("cc1plus", _cc1plus),
    Workload("clang", _clang),
    Workload("perl", _perl),
    Workload("lua", lambda _: Command(["lua5.4", INPUTS / "trees.lua"])),
    Workload("jq", lambda _: Command(["jq", "-n", "-f", INPUTS / "group.jq"])),
    Workload("sqlite", _sqlite),
    Workload("prodcons", lambda folder: Command([compile_c("prodcons", folder)]), threaded=True),
]

# Programs of other kinds, to show whether the figures hold beyond those.
WIDER = [
    Workload("cppcheck", _cppcheck),
    Workload("cmake", lambda _: Command(["cmake", "-P", INPUTS / "lists.cmake"])),
    Workload("clang-format", _clang_format),
    Workload("xmllint", _xmllint),
    Workload("redis", redis.server_under_load, threaded=True),
]

# Never profiled or tuned for, so that they show what a user's own program can expect.
HELD_OUT = [
    Workload("bash", lambda _: Command(["bash", INPUTS / "paths.bash"])),
    Workload("gawk", lambda _: Command(["gawk", "-f", INPUTS / "words.awk"])),
    Workload("doxygen", _doxygen),
    Workload("dot", lambda folder: Command(["dot", "-Tsvg", generated.dot_graph(folder, 1500)])),
]
