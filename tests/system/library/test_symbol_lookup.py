"""A program finds the functions that it would find untraced: no others, and the same versions."""

import signal

import pytest

from harness import LIBRARY

from .guests import linked_to, unharmed
from .support import ALLOCATORS, assert_whole, library, program

OTHER_ALLOCATORS = ["jemalloc", "tcmalloc", "mimalloc"]
PRIVATE_FUNCTIONS = """
    mallocx rallocx xallocx dallocx sdallocx
    tc_malloc tc_calloc tc_memalign tc_realloc tc_free tc_free_sized
    mi_malloc mi_zalloc mi_calloc mi_malloc_aligned mi_realloc mi_free mi_free_size""".split()
OPERATORS = "_Znwm _Znam _ZdlPv _ZdaPv _ZdlPvm _ZnwmSt11align_val_t _ZnwmRKSt9nothrow_t".split()
# jemalloc has more thread-local data than the loader by default keeps room for.
ROOM_FOR_A_LATE_ALLOCATOR = {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=16384"}


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_dlsym_finds_private_functions_only_beside_their_allocator(tracer, allocator):
    traced = unharmed(tracer, [program("probes.c"), "by_dlsym", *PRIVATE_FUNCTIONS],
                      preload=[LIBRARY, *ALLOCATORS[allocator]])
    assert (traced.stdout.count("absent") == len(PRIVATE_FUNCTIONS)) == (allocator == "glibc")


def test_dlsym_finds_no_operator_in_a_c_program(tracer):
    traced = unharmed(tracer, [program("probes.c"), "by_dlsym", *OPERATORS])
    assert traced.stdout.count("absent") == len(OPERATORS)


def test_dlsym_finds_free_sized_only_if_libc_has_it(trace):
    command = [program("probes.c"), "by_dlsym", "free_sized", "free_aligned_sized"]
    assert trace(command).stdout.count("absent") == \
        trace(command, preload=[]).stdout.count("absent")


@pytest.mark.parametrize("allocator, found", [("glibc", "0 0 0"), ("jemalloc", "1 0 0"),
                                              ("tcmalloc", "0 1 0"), ("mimalloc", "0 0 1")])
def test_a_weak_reference_is_null_without_its_allocator(tracer, allocator, found):
    traced = unharmed(tracer, [program("probes.c"), "by_weak_reference"],
                      preload=[LIBRARY, *ALLOCATORS[allocator]])
    assert traced.stdout == f"{found}\n"


@pytest.mark.parametrize("allocator", OTHER_ALLOCATORS)
def test_a_weak_reference_does_not_reach_an_allocator_that_is_loaded_later(tracer, allocator):
    report = unharmed(tracer, [program("probes.c"), "across_a_load", *ALLOCATORS[allocator]],
                      env=ROOM_FOR_A_LATE_ALLOCATOR).report()
    assert_whole(report, across_a_load=3)
    assert report.allocated_by("across_a_load")["live_blocks"] == 0


@pytest.mark.parametrize("how, binding", [
    ("linked", "-Wl,-z,lazy"), ("linked", "-fno-plt"), ("preloaded", "-Wl,-z,now"),
    ("plugin", "-Wl,-z,lazy"), ("plugin", "-fno-plt"),
])
@pytest.mark.parametrize("allocator", OTHER_ALLOCATORS)
def test_calls_of_private_functions_are_recorded(tracer, allocator, how, binding):
    name, = ALLOCATORS[allocator]
    source = ["private_functions.c", f"-D{allocator}", binding]
    if how == "linked":
        traced = unharmed(tracer, [program(*source, linked_to(name))])
    elif how == "preloaded":
        traced = unharmed(tracer, [program(*source, "-DWEAK_REFERENCES")], preload=[LIBRARY, name])
    else:
        traced = unharmed(tracer, [program("c_host.c"), library(*source, linked_to(name)),
                                   "use_private_functions"], env=ROOM_FOR_A_LATE_ALLOCATOR)
    report = traced.report()
    assert_whole(report, use_private_functions=21, in_constructor=1)
    assert report.allocated_by("use_private_functions")["live_bytes"] == 77


def test_a_c_program_s_plugin_gets_its_own_operator_new(tracer):
    traced = unharmed(tracer, [program("c_host.c"), library("own_operators.cpp"), "use_operators"])
    assert traced.stdout == "10 new, 10 delete\n"
    report = traced.report()
    assert_whole(report)
    assert report.allocated_under("use_operators")["allocations"] == 10 + 1  # And stdout's buffer.


def test_a_cxx_program_s_plugin_gets_the_program_s_operator_new(tracer):
    host = program("c_host.c", linked_to("libstdc++.so.6"))
    traced = unharmed(tracer, [host, library("own_operators.cpp"), "use_operators"])
    assert traced.stdout == "0 new, 0 delete\n"
    assert_whole(traced.report(), use_operators=10)


# This library has its functions only under versions that are not the default.
@pytest.mark.parametrize("offset, status", [(19, 0), (20, -signal.SIGABRT)])
def test_glibc_s_checking_allocator_still_checks(tracer, offset, status):
    traced = unharmed(tracer, [program("probes.c"), "write_at", offset], status=status,
                      preload=[LIBRARY, "libc_malloc_debug.so.0"], env={"MALLOC_CHECK_": 3})
    assert traced.stdout == "usable 20\n"
    assert traced.report().allocated_by("write_at")["allocations"] == 1


def test_a_malloc_of_another_version_is_passed_over(tracer):
    other = library("second_preload.c", "-Wl,--default-symver")
    traced = unharmed(tracer, [program("entry_points.c"), "portable"], preload=[LIBRARY, other])
    assert "saw 0 of 101 bytes" in traced.stdout
    assert_whole(traced.report(), use_malloc=1)


def test_an_old_version_of_a_function_keeps_its_behaviour(tracer, tmp_path):
    script = tmp_path / "script"
    script.write_text("exit 0\n")
    script.chmod(0o700)
    assert "Exec format error" in unharmed(tracer, [program("probes.c"), "old_and_new",
                                                    script]).stdout
