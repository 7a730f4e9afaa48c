"""Allocators inside the executable: how they are found, and what is said when they cannot be."""

import shutil
import subprocess

import pytest

from harness import PROGRAMS, compile_program, decode, decode_json, functions, report, run
from library.support import assert_whole, count, program
from library.test_entry_points import OPERATORS
from zoo.rows import conda_prefix

from .allocators import jemalloc_with_prefix, linked_in, mimalloc
from .support import WAITS_FIRST, Target, attached_run, attaches, changed_code, subject

LOCKING = PROGRAMS / "library/locking_allocator.c"
ALIGNED = "-falign-functions=16"


@pytest.fixture(params=["preloaded", pytest.param("attached", marks=attaches)])
def record(request, tracer):
    """Gives the report of a program that is linked with WAITS_FIRST."""
    if request.param == "attached":
        return lambda *command: attached_run(tracer.new_folder(), *command)[0]
    return lambda *command: tracer.run(command, input="\n", follow=0).report()


def assert_prefixed(seen):
    assert (count(seen, "with_glibc"), count(seen, "with_prefix")) == (50, 1001)
    assert seen.allocated_by("with_prefix")["live_bytes"] == 300 and seen["blind_spots"] == []


@pytest.mark.parametrize("prefix", ["_rjem_", *(pytest.param(prefix, marks=pytest.mark.slow)
                                                for prefix in ("je_", "duckdb_je_"))])
def test_jemalloc_with_a_prefix(record, tmp_path, prefix):
    assert_prefixed(record(compile_program("attach/prefixed.c", WAITS_FIRST,
                                           *jemalloc_with_prefix(prefix, tmp_path))))


@pytest.mark.slow
def test_mimalloc_beside_glibc(record):
    assert_prefixed(record(compile_program("attach/prefixed.c", WAITS_FIRST, "-DPREFIX=mi_",
                                           mimalloc())))


@pytest.mark.slow
def test_entries_that_link_time_optimisation_has_inlined(record, trace):
    seen = record(compile_program("attach/prefixed.c", WAITS_FIRST, "-DPREFIX=mi_", "-O2", "-flto",
                                  mimalloc("-flto")))
    assert seen["blind_spots"] == ["partial"] and "is partial" in seen.warnings
    assert count(seen, "with_glibc") == 50 and seen["misuse"] == []
    assert "partial" in decode("check", "--max-peak", "1G", seen["trace"], status=1).stdout

    sound = trace([program("steady.c"), 1]).trace
    assert report(sound, "--merge", seen["trace"])["blind_spots"] == ["partial"]


@pytest.mark.parametrize("blocks, blind_spots", [(0, []), (5, ["partial"])])
def test_an_inlined_mimalloc_matters_only_once_it_is_used(record, blocks, blind_spots):
    seen = record(compile_program("attach/spare_allocator.c", WAITS_FIRST), blocks, 50)
    assert count(seen, "with_glibc") == 50 and seen["blind_spots"] == blind_spots
    assert ("is partial" in seen.warnings) == bool(blind_spots)


def test_whatever_is_made_of_a_partial_trace_is_partial(trace, tmp_path):
    traced = trace([compile_program("attach/spare_allocator.c"), 1, 50])
    assert len(traced.traces) == 2
    for path in traced.traces:
        assert report(path)["blind_spots"] == ["partial"]
        for flags in [], ["--slim"]:
            decode("pack", *flags, path, "-o", tmp_path / "packed")
            assert report(tmp_path / "packed")["blind_spots"] == ["partial"]


def test_a_program_s_own_malloc(record):
    seen = record(program("steady.c", LOCKING, WAITS_FIRST), 100)
    assert count(seen, "work") == 100 and seen.allocated_by("work")["live_blocks"] == 0
    assert seen["blind_spots"] == []


def test_operators_that_bypass_the_program_s_own_malloc(record):
    seen = record(program("operators.cpp", WAITS_FIRST, PROGRAMS / "attach/own_operators.cpp"),
                  "every_operator")
    assert [seen.allocated_under(name)["allocations"] for name in OPERATORS] == [1] * 12
    assert seen.allocated_under("every_operator")["live_blocks"] == 0
    assert seen["blind_spots"] == [] and seen["misuse"] == []


def test_callers_may_count_on_the_registers_that_their_malloc_spares(tracer):
    traced = tracer.run_unharmed([compile_program("attach/keeps_registers.c", "-O2")])
    assert_whole(traced.report(), work=1000)


@pytest.mark.parametrize("is_rebuilt", [False, True], ids=["its own", "another's"])
def test_the_symbols_may_be_in_a_debug_file(record, tmp_path, is_rebuilt):
    flags = [WAITS_FIRST, *jemalloc_with_prefix("je_", tmp_path.parent)]
    built = shutil.copy(compile_program("attach/prefixed.c", *flags), tmp_path)
    run(["objcopy", "--only-keep-debug", built, f"{built}.debug"])
    run(["objcopy", "--strip-all", f"--add-gnu-debuglink={built}.debug", built])
    if is_rebuilt:
        shutil.copy(compile_program("attach/prefixed.c", *flags, "-O0"), f"{built}.debug")
        seen = record(built)
        assert seen.totals["allocations"] == 50 and seen["blind_spots"] == ["partial"]
        assert "jemalloc in the executable is stripped" in seen.warnings
    else:
        assert_prefixed(record(built))


def test_a_stripped_program_exports_enough(record, tmp_path):
    built = shutil.copy(program("steady.c", WAITS_FIRST, *linked_in("jemalloc")), tmp_path)
    run(["strip", built])
    seen = record(built, 1000)
    assert max(site["allocations"] for site in seen.sites) == 1000 and seen["blind_spots"] == []


def test_an_entry_that_cannot_be_moved_is_refused(tracer):
    built = program("steady.c", PROGRAMS / "attach/odd_allocator.c", ALIGNED)
    seen = tracer.run_unharmed([built, 100]).report()
    assert seen["blind_spots"] == ["own_malloc"] and seen.totals["allocations"] == 0
    assert "malloc in the executable jumps back into its first bytes" in seen.warnings


@attaches
@pytest.mark.parametrize("settings, is_patched", [({}, True), ({"patch": 0}, False),
                                                  ({"only": "other"}, False)])
def test_code_is_changed_only_if_that_is_wanted(tracer, tmp_path, settings, is_patched):
    with tracer.start([subject(*linked_in("jemalloc")), "works"], cwd=tmp_path,
                      stdin=subprocess.PIPE, **settings) as process:
        Target(process, tmp_path).await_ok()
        assert (changed_code(process.pid) > 0) == is_patched


def test_where_no_page_may_become_executable(trace):
    traced = trace([compile_program("attach/forbids_new_code.c"),
                    program("steady.c", *linked_in("jemalloc")), 100], only="steady")
    assert_whole(traced.report(), work=100)


@pytest.mark.parametrize("allocator", ["jemalloc", *(pytest.param(name, marks=pytest.mark.slow)
                                                     for name in ("tcmalloc", "mimalloc"))])
class TestTheRestWorks:
    def test_threads(self, trace, allocator):
        seen = trace([program("handoff.c", *linked_in(allocator))]).report()
        assert_whole(seen, resize=400_000)
        assert seen.totals["mapped_peak_bytes"] == 0

    def test_sampling(self, trace, allocator):
        seen = trace([program("steady.c", *linked_in(allocator)), 100_000], sample="8K").report()
        assert count(seen, "work") == pytest.approx(100_000, rel=0.15)
        assert seen.allocated_by("work")["live_blocks"] == 0

    def test_a_fork(self, trace, allocator):
        traced = trace([subject(*linked_in(allocator)), "forks"])
        assert sorted(count(seen, "in_child") for seen in traced.reports()) == [0, 75]

    def test_a_leak_check(self, trace, allocator):
        built = compile_program(PROGRAMS.parents[1] / "docs/examples/leak.c", "-O0",
                                *linked_in(allocator))
        leaks = decode_json("leaks", trace([built], snapshot="exit").trace)
        lost, = (site for site in leaks["sites"] if "parse_setting" in functions(site)
                 and site["kind"] == "definitely_lost")
        assert lost["blocks"] == pytest.approx(1250, abs=10)


@pytest.mark.slow
def test_rustc_s_own_allocations_have_names(trace):
    traced = trace([conda_prefix("rust") / "bin/rustc", "--emit=obj", PROGRAMS / "zoo/squares.rs"])
    seen = report(traced.trace, "--by", "allocations")
    assert seen["process"]["allocator"].endswith("/rustc") and "partial" not in seen["blind_spots"]
    assert_whole(seen)
    assert sum(site["allocations"] for site in seen.sites
               if any((name or "").startswith("rustc_") for name in functions(site)[:8])) > 10_000
