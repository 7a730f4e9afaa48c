"""The library calls nothing that a program can replace, and starts from any hook under any lock."""

import functools
from pathlib import Path

import pytest

from harness import LIBRARY, PROGRAMS, run

from .guests import HANG_SECONDS, linked_to, reports_in, unharmed
from .support import ALLOCATORS, assert_whole, library, plugin, program

# libc and the loader call some of these by name, and the tracer may ask the allocator the rest.
ALLOCATOR_FUNCTIONS = {"malloc", "calloc", "realloc", "free", "memalign", "aligned_alloc",
                       "posix_memalign", "valloc", "pvalloc", "malloc_usable_size"}


def symbols(path, which):
    """Gives the type, the name and the version of each."""
    for line in run(["nm", "-D", which, path]).stdout.splitlines():
        kind, symbol = line.split()[-2:]
        name, _, version = symbol.partition("@")
        yield kind, name, version.lstrip("@")


@functools.cache
def replacements():
    """The flag that makes forbidden_functions.c replace all that few_imports.c can spare."""
    libc = run(["gcc", "-print-file-name=libc.so.6"]).stdout.strip()
    names = {name for kind, name, version in symbols(libc, "--defined-only")
             if kind in "TWi" and version != "GLIBC_PRIVATE"}
    names -= {name for _, name, _ in symbols(program("few_imports.c"), "--undefined-only")}
    names -= ALLOCATOR_FUNCTIONS
    assert names >= {"memcpy", "strlen", "snprintf", "syscall", "clock_gettime", "getauxval",
                     "dlsym", "dlopen", "dl_iterate_phdr", "pthread_self", "pthread_key_create",
                     "on_exit", "sigaction", "getpid", "fnmatch", "__errno_location", "mmap"}
    return "-DFUNCTIONS=" + " ".join(f"REPLACE({name})" for name in sorted(names))


def with_libc_replaced(trace, place, **settings):
    if place == "in the program":
        built = program("few_imports.c", PROGRAMS / "library/forbidden_functions.c",
                        replacements(), "-O0", "-rdynamic")
        preload = [LIBRARY]
    else:
        built = program("few_imports.c")
        preload = [LIBRARY, library("forbidden_functions.c", replacements(), "-O0")]
        preload = preload if place == "after ours" else preload[::-1]
    command = [built, plugin("alpha")]
    assert trace(command, preload=[other for other in preload if other != LIBRARY]).stderr == ""
    traced = trace(command, preload=preload, timeout=HANG_SECONDS, **settings)
    assert traced.stdout == "done\n"
    return traced


@pytest.mark.parametrize("place", ["in the program", "before ours", "after ours"])
def test_no_replacement_of_a_libc_function_is_called(trace, place):
    traced = with_libc_replaced(trace, place)
    assert traced.stderr == ""
    parent, child = reports_in(traced.folder)
    assert_whole(parent, work=200_000)
    assert_whole(child, work=200_000)


@pytest.mark.parametrize("settings, traces", [
    ({"sample": "4K", "seed": None}, 2), ({"snapshot": "exit", "contents": 1, "signal": "USR2"}, 2),
    ({"only": "few_[a-z]*", "output": "%h.%e.%t.%p.hst"}, 2), ({"only": "other"}, 0),
    ({"log": "debug", "depth": "bad"}, 2), ({"max_size": "64K"}, 1),
    ({"output": "missing/out.hst"}, 0),
], ids=lambda value: " ".join(value) if isinstance(value, dict) else "")
def test_nor_is_one_called_for_a_setting_or_a_warning(trace, settings, traces):
    traced = with_libc_replaced(trace, "after ours", **settings)
    assert all(line.startswith("heapscribe: ") for line in traced.stderr.splitlines())
    assert len(traced.traces) == traces


FIRST_CALLS = {
    "mmap": "0", "munmap": "munmap(0,0)", "mremap": "mremap(0,0,0,0)", "close": "close(-1)",
    "dup2": "dup2(-1,-1)", "fcntl": "fcntl(0,F_GETFD)", "syscall": "syscall(SYS_getpid)",
}


# libstdc++ allocates in a constructor that runs before the tracer's.
@pytest.mark.parametrize("hook", FIRST_CALLS)
def test_the_program_s_allocator_calls_the_first_hook_under_its_lock(tracer, hook):
    built = program("steady.c", PROGRAMS / "library/locking_allocator.c",
                    f"-DFIRST_CALL={FIRST_CALLS[hook]}", linked_to("libstdc++.so.6"))
    report = unharmed(tracer, [built, 100], patch=0).report()
    assert report["complete"] and "own_malloc" in report["blind_spots"]
    assert_whole(unharmed(tracer, [built, 100]).report(), work=100)


@pytest.mark.parametrize("settings", [{"only": "other"}, {"mmap": 0}], ids=["only", "mmap"])
def test_that_allocator_is_safe_with_the_hook_turned_off(tracer, settings):
    built = program("steady.c", PROGRAMS / "library/locking_allocator.c", "-DFIRST_CALL=0",
                    linked_to("libstdc++.so.6"))
    assert unharmed(tracer, [built, 100], **settings).stdout == "done\n"


@pytest.mark.parametrize("is_before_ours", [False, True], ids=["after ours", "before ours"])
def test_a_preloaded_allocator_maps_memory_under_its_lock(tracer, is_before_ours):
    preload = [LIBRARY, library("locking_allocator.c")]
    report = unharmed(tracer, [program("steady.c", linked_to("libstdc++.so.6")), 100],
                      preload=preload[::-1] if is_before_ours else preload).report()
    assert_whole(report, work=100)
    assert report["blind_spots"] == []


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc", "mimalloc"])
def test_an_allocator_preloaded_before_ours(tracer, allocator):
    traced = unharmed(tracer, ["/bin/true"], preload=[*ALLOCATORS[allocator], LIBRARY])
    assert traced.stderr == ""
    report = traced.report()
    assert report["complete"] and report.warnings == ""


@pytest.mark.parametrize("order", [1, -1], ids=["after ours", "before ours"])
def test_a_clock_that_allocates_under_its_lock(tracer, tmp_path, order):
    faketime, = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    (tmp_path / "time").write_text("2001-06-01 12:00:00\n")
    traced = unharmed(tracer, [program("asks_the_time.c")], preload=[LIBRARY, faketime][::order],
                      env={"FAKETIME_TIMESTAMP_FILE": tmp_path / "time", "FAKETIME_NO_CACHE": 1})
    assert traced.stdout == "2001\n"
    report = traced.report()
    assert_whole(report, work=2000)
    assert report["process"]["start_unix_us"] > 1.6e15, "the trace has the faked time"
