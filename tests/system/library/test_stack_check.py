"""Every stack of the fast walk equals the one that libgcc's unwinder finds."""

import re

import pytest

from benchmark.programs import CORE, INPUTS, WIDER
from harness import CHECK_LIBRARY
from harness.target import MACHINE

from .support import plugin, program

BUILDS = {"gcc -O2": ("gcc", "-O2"), "gcc -O0": ("gcc", "-O0"), "clang -O2": ("clang", "-O2")}
if MACHINE == "aarch64":
    BUILDS["gcc signing"] = ("gcc", "-O2", "-mbranch-protection=standard")
    BUILDS["gcc signing leaves"] = ("gcc", "-O2", "-mbranch-protection=pac-ret+leaf+b-key",
                                    "-fomit-frame-pointer")


def checked(trace, command, at_least, **options):
    run = trace(command, preload=[CHECK_LIBRARY], output="null", **options)
    summary = re.search(r"^heapscribe: stack check: (\d+) compared, (\d+) mismatched$",
                        run.stderr, re.MULTILINE)
    assert summary and int(summary[2]) == 0, run.stderr[:4000]
    assert int(summary[1]) >= at_least
    return run


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("scenario", ["with_alloca", "with_realignment", "with_exceptions",
                                      "with_longjmp", "with_signals", "with_timer",
                                      "with_callees_of_two_sizes", "with_a_stale_frame_pointer"])
def test_hard_stacks(trace, scenario, build):
    compiler, *flags = BUILDS[build]
    checked(trace, [program("hard_stacks.cpp", *flags, compiler=compiler), scenario], 2000)


def test_a_reloaded_plugin_whose_frames_differ_in_size(trace):
    command = [program("loader.c"), "in_turns", plugin("small", 256), plugin("large", 4096)]
    assert int(checked(trace, command, 20).stdout) > 0, "no plugin took the other's address"


def test_more_stacks_than_the_cache_holds(trace):
    checked(trace, [program("many_stacks.c", "-O2")], 6 * 8192)


@pytest.mark.parametrize("build", BUILDS)
def test_stacks_that_share_their_outer_words(trace, build):
    compiler, *flags = BUILDS[build]
    checked(trace, [program("drifting_stacks.c", *flags, compiler=compiler)], 30_000)


def test_a_short_run_of_a_real_program(trace):
    script = (INPUTS / "rows.sql").read_text().replace("80000", "2000")
    checked(trace, ["sqlite3", "-batch", ":memory:"], 10_000, input=script)


@pytest.mark.slow
@pytest.mark.parametrize("workload", [each for each in CORE + WIDER if each.name != "redis"],
                         ids=lambda workload: workload.name)
def test_real_programs(trace, workload, tmp_path):
    command = workload.set_up(tmp_path)
    checked(trace, command.words, 100_000, env=command.env, timeout=600)
