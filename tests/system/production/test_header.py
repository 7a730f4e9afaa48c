"""heapscribe.h, and the pools that it tells of."""

import pytest

from harness import ROOT, functions, run

from .support import marks, program

pytestmark = pytest.mark.library

STRICT = ["-O2", "-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"]


def pool_figures(report, function):
    sites = [site for site in report["pools"]["sites"] if functions(site)[0] == function]
    return [sum(site[figure] for site in sites) for figure in ("allocations", "live_bytes")]


@pytest.mark.parametrize("linking", ["-fPIE -pie", "-fno-pie -no-pie"])
@pytest.mark.parametrize("compiler, language", [
    ("gcc", "-xc -std=c89"), ("gcc", "-xc -std=c17 -masm=intel"), ("g++", "-xc++ -std=c++98"),
    ("clang", "-xc -std=c89"), ("clang++", "-xc++ -std=c++17"),
])
def test_the_header_needs_no_linking_and_works_when_traced(tracer, tmp_path, compiler, language,
                                                           linking):
    built = tmp_path / "api"
    run([compiler, "-g", *STRICT, *language.split(), *linking.split(),
         f"-I{ROOT}/preload/include", ROOT / "tests/programs/production/api.c", "-o", built])
    traced = tracer.run_unharmed([built])
    assert traced.stdout == "done\n"

    report = traced.report()
    assert marks(traced.trace) == ["first", "second"]
    assert report.allocated_by("seen")["live_bytes"] == 22
    assert report.sites_of("unseen") == []
    assert pool_figures(report, "from_pool") == [3, 200]


def test_the_header_works_in_an_executable_at_a_fixed_address(tracer):
    traced = tracer.run_unharmed([program("api.c", "-fno-pie", "-no-pie")])
    assert marks(traced.trace)[0] == "first"


def test_the_header_does_nothing_in_a_static_program():
    assert run([program("api.c", "-static")]).stdout == "done\n"


@pytest.mark.parametrize("sample", [0, "4K"])
def test_pools_are_exact_apart_from_each_other_and_beside_the_heap(trace, sample):
    report = trace([program("pools.c")], sample=sample).report()
    assert pool_figures(report, "take_outer") == [1, 4096]
    assert pool_figures(report, "take_inner") == [100, 60 * 32]
    assert report["pools"]["peak_bytes"] == 4096 + 100 * 32
    assert report.allocated_by("take_slab")["live_bytes"] == 1 << 20
    assert report.sites_of("take_inner") == []
