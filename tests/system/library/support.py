"""What the library's tests share."""

import re

from harness import compile_library, compile_program, report as report_of

# As in guest.h.
MANY = 300_000

ALLOCATORS = {
    "glibc": [],
    "jemalloc": ["libjemalloc.so.2"],
    "tcmalloc": ["libtcmalloc_minimal.so.4"],
    "mimalloc": ["libmimalloc.so"],  # Its version is 2 on Debian 12 and 3 on Debian 13.
}


def program(source, *flags, **options):
    return compile_program(f"library/{source}", *flags, **options)


def library(source, *flags, **options):
    return compile_library(f"library/{source}", *flags, **options)


def plugin(name, frame_bytes=256):
    """A library whose plugin_allocate() allocates in the function `name`."""
    return library("plugin.c", f"-DNAME={name}", f"-DFRAME_BYTES={frame_bytes}",
                   name=f"lib{name}.so")


def count(report, function):
    return report.allocated_by(function)["allocations"]


def assert_whole(report, **counts):
    """The trace has its end and no gap, and each named function allocated so many blocks."""
    assert {function: count(report, function) for function in counts} == counts
    assert report["complete"]
    assert report.totals["unmatched_frees"] == 0


def only_message(stderr):
    """The one line that the library printed."""
    assert re.fullmatch(r"heapscribe: [^\n]+\n", stderr), stderr
    return stderr


def by_program(folder):
    """The reports of a folder's traces, by the program in their names. All must decode."""
    programs = {}
    for trace in folder.rglob("*.hst"):
        seen = report_of(trace, "--top", "1")
        assert seen.totals["unmatched_frees"] == 0, trace
        programs.setdefault(trace.name.split(".")[1], []).append(seen)
    return programs
