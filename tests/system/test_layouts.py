"""The answers hold however glibc and the kernel lay out threads and heaps, or say otherwise.

layouts.c says how it imitates what this system lacks. With "guarded" it imitates nothing.
"""

import pytest

from harness import compile_program, decode, decode_json, functions

THREADS = 6


def snapshot_of(trace, *arguments, **options):
    command = [compile_program("snapshots/layouts.c", "-O0"), *arguments]
    return trace(command, snapshot="exit", **options).trace


def verdict(path):
    """How many of the program's blocks are lost and reachable. None of the runtime's is lost."""
    result = decode("leaks", "--json", path)
    assert result.stderr == ""
    sites = decode_json("leaks", path)["sites"]
    assert {functions(site)[0] for site in sites if site["kind"] != "reachable"} <= {"make"}
    return tuple(sum(site["blocks"] for site in sites
                     if functions(site)[0] == "make" and site["kind"] == kind)
                 for kind in ("definitely_lost", "reachable"))


@pytest.mark.parametrize("stacks", ["guarded", "merged", "tid_0"])
def test_what_joined_threads_have_left_is_no_root(trace, stacks):
    assert verdict(snapshot_of(trace, "joined", stacks)) == (THREADS, 0)


@pytest.mark.parametrize("stacks", ["guarded", "merged"])
@pytest.mark.parametrize("scenario, reachable", [("not_joined", THREADS), ("running", 2 * THREADS)])
def test_what_other_threads_hold_is_reachable(trace, scenario, reachable, stacks):
    assert verdict(snapshot_of(trace, scenario, stacks)) == (0, reachable)


def test_a_stack_that_the_program_gives_takes_no_root_with_it(trace):
    assert verdict(snapshot_of(trace, "given_stacks")) == (0, 3)


@pytest.mark.parametrize("huge_pages", [0, 1, 2])
def test_freed_memory_is_no_root_whatever_the_size_of_heaps(trace, huge_pages):
    path = snapshot_of(trace, "freed_pointers", "guarded",
                       env={"GLIBC_TUNABLES": f"glibc.malloc.hugetlb={huge_pages}"})
    assert verdict(path) == (THREADS + 1, 0)


@pytest.mark.parametrize("stacks", ["guarded", "merged"])
def test_the_map_knows_stacks(trace, stacks):
    rss = decode_json("map", "--at", "end", snapshot_of(trace, "big_stacks", stacks))["rss"]
    assert THREADS * (4 << 20) <= rss["stack_bytes"] < THREADS * (5 << 20)


@pytest.mark.parametrize("what", ["heaps", "threads"])
def test_an_unknown_layout_is_said_and_passes_no_gate(trace, tmp_path, what):
    path = snapshot_of(trace, f"unknown_{what}")
    decode("image", "-o", tmp_path / "heap.hsi", path)
    for source in path, tmp_path / "heap.hsi":
        assert f"{what} are not laid out as expected" in decode("leaks", source).stderr
        assert what in decode_json("leaks", source)["snapshot"]["blind_spot"]
    assert f"glibc's {what}" in decode("check", "--max-lost", "0", path, status=1).stdout
    decode("check", "--max-lost", "0", "--allow-incomplete", path)
