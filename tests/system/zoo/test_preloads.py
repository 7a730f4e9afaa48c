"""Allocators and other preloaded libraries, each both after the tracer and before it."""

import signal

from harness import LIBRARY

from .rows import BUSY_ALLOCATIONS, BUSY_OUTPUT, Row, check, each

# Turns LD_PRELOAD's two entries around, and runs its arguments.
SWAP = """sh -c 'LD_PRELOAD=${LD_PRELOAD#*:}:${LD_PRELOAD%%:*} exec "$@"' sh"""
DATE = """perl -e 'push @times, "" . localtime for 1 .. 2000; print "$times[-1]\n"'"""
FAKE_TIME = "Feb  3 04:05:06 2001"
ARCHIVE = "sh -ec 'chown 12:34 squares.c; tar cf - squares.c | tar tv --numeric-owner'"
INSERT = """sqlite3 file.db 'create table t as select value * value % 101 as square
    from generate_series(1, 900); select count(distinct square) || " squares" from t'"""


def both_orders(name, library, command, prints, quick=False, **options):
    return [Row(f"{name}-after", command, prints, preload=(LIBRARY, library), quick=quick,
                **options),
            Row(f"{name}-before", command, prints, preload=(library, LIBRARY), quick=quick,
                **options)]


def allocator(name, library, command="./busy", **options):
    return both_orders(name, library, command, BUSY_OUTPUT,
                       before="g++ busy.cpp -o busy", allocations=BUSY_ALLOCATIONS,
                       allocator=library, **options)


def wrapper(launcher, command, prints, program):
    """For a library that a command of its own adds to LD_PRELOAD."""
    name = launcher.split()[0]
    return [Row(name, f"{launcher} {command}", prints, program),
            Row(f"{name}-swapped", f"{launcher} {SWAP} {command}", prints, program)]


@each(
    *allocator("jemalloc", "libjemalloc.so.2", quick=True),
    *allocator("jemalloc-profiling", "libjemalloc.so.2",
               env={"MALLOC_CONF": "prof:true,lg_prof_sample:12,background_thread:true"}),
    # Its constructor calls its own operator new directly, and the hooked operator delete.
    *allocator("tcmalloc", "libtcmalloc.so.4", unmatched_frees=1),
    *allocator("tcmalloc-debug", "libtcmalloc_minimal_debug.so.4"),
    *allocator("mimalloc", "libmimalloc.so"),
    *allocator("tbbmalloc", "libtbbmalloc_proxy.so.2"),
    *allocator("malloc-debug", "libc_malloc_debug.so.0", env={"MALLOC_CHECK_": 3}),
    *allocator("malloc-debug-overflow", "libc_malloc_debug.so.0", "./busy overflow",
               env={"MALLOC_CHECK_": 3}, status=-signal.SIGABRT, ends_unseen=True),
)
def test_an_allocator_is_unharmed(row):
    check(row)


@each(
    # With these settings it takes a lock, opens the file and allocates in each call for the time.
    *both_orders("libfaketime", "/usr/$LIB/faketime/libfaketimeMT.so.1", DATE, FAKE_TIME,
                 files={"time": "2001-02-03 04:05:06\n"},
                 env={"FAKETIME_TIMESTAMP_FILE": "time", "FAKETIME_NO_CACHE": 1}, quick=True),
    *wrapper("faketime -f '2001-02-03 04:05:06'", DATE, FAKE_TIME, "perl"),
    *wrapper("fakeroot", ARCHIVE, "12/34", "tar"),
    *wrapper("eatmydata", INSERT, "51 squares", "sqlite3"),
    *wrapper("stdbuf -o1M", INSERT, "51 squares", "sqlite3"),
)
def test_another_preload_is_unharmed(row):
    check(row)
