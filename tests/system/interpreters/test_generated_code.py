"""Stacks that pass through code which the program has generated."""

import contextlib
import platform
import shutil
from pathlib import Path

import pytest

from harness import compile_program, decode, functions, report, run

from .support import SCRIPTS, site_of_size

NODE_FLAGS = ["--perf-basic-prof", "--interpreted-frames-native-stack"]
JAVA_FLAGS = ["-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
              "-XX:+DumpPerfMapAtExit", "-XX:-MethodFlushing"]

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it generates x86-64 code")


@pytest.fixture(scope="module")
def generated(module_tracer):
    return module_tracer.run_unharmed([compile_program("interpreters/generated.cpp")]).report()


@on_x86
@pytest.mark.parametrize("size", [1001, 1006], ids=["frame pointer", "registered table"])
def test_a_stack_goes_on_beyond_generated_code(generated, size):
    site = site_of_size(generated, size)
    assert functions(site)[:4] == ["allocate", None, "call", "main"]
    assert site["cut"] is None


@on_x86
def test_without_either_the_stack_is_cut_and_gains_no_false_frame(generated):
    """The frame pointer is wild, or leads to no code; the table is not there yet, or gone."""
    [site] = [site for site in generated.sites_of("allocate") if site["cut"]]
    assert functions(site) == ["allocate", None] and site["cut"] == "unwinding"
    assert site["allocated_bytes"] == 1002 + 1003 + 1004 + 1005 + 1007


@contextlib.contextmanager
def perf_map_of(traced):
    path = Path(f"/tmp/perf-{traced.pid}.map")
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def share_that_names(result, *names):
    """Of all the bytes that the process has allocated."""
    return sum(site["allocated_bytes"] for site in result.sites if not site["cut"] and any(
        name in (frame["function"] or "") for frame in site["stack"] for name in names)
    ) / result.totals["allocated_bytes"]


@pytest.mark.parametrize("sample", ["1M", pytest.param(None, marks=pytest.mark.slow)])
def test_node_has_whole_stacks_with_the_scripts_functions(trace, tmp_path, sample):
    script = shutil.copy(SCRIPTS / "buffers.js", tmp_path)
    traced = trace(["node", *NODE_FLAGS, script], sample=sample)
    with perf_map_of(traced):
        decode("pack", traced.trace, "-o", tmp_path / "packed")
    share = share_that_names(report(tmp_path / "packed"), "buffers.js")
    print(share)
    assert share >= 0.99


@pytest.mark.slow
def test_java_has_whole_stacks_with_the_classs_methods(trace, tmp_path):
    run(["javac", "-d", tmp_path, SCRIPTS / "Direct.java"])
    traced = trace(["java", *JAVA_FLAGS, "-Xmn4m", "-cp", tmp_path, "Direct"])
    with perf_map_of(traced):
        share = share_that_names(traced.report(), "Direct.makeBuffer", "Direct.main")
    print(share)
    assert share >= 0.99


@pytest.mark.parametrize("program, flags, variable", [("node", NODE_FLAGS, "NODE_OPTIONS"),
                                                      ("java", JAVA_FLAGS, "JAVA_TOOL_OPTIONS")])
def test_run_names_the_flags_that_are_missing(tmp_path, program, flags, variable):
    (tmp_path / program).symlink_to("/bin/true")

    def advice(*words, env=None):
        said = decode("run", "-o", tmp_path / "run.hst", *words, env=env).stderr
        return [line.split(f"give {program} ")[1] for line in said.splitlines() if "give" in line]

    path = tmp_path / program
    assert advice(path) == [" ".join(flags)]
    assert advice(path, flags[0]) == [" ".join(flags[1:])]
    assert advice(path, *flags[1:], env={variable: flags[0]}) == []
    assert advice("--log", "quiet", path) == []
