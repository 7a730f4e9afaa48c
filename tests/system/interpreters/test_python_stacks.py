"""The library's reading of CPython's frames."""

import json
import re

import pytest

from harness import (CHECK_LIBRARY, RELEASE_LIBRARY, compile_program, decode, decode_json, events,
                     functions, report, run)
from zoo.rows import conda_prefix

from .support import (DEBIAN, SCRIPTS, each_python, extension, is_python, python_of,
                      script_frames, site_of_size)

pytestmark = pytest.mark.library


def as_python_sees(stack):
    return [[frame["function"], frame["file"], frame["line"]] if is_python(frame) else "call_back"
            for frame in stack if is_python(frame) or frame["function"] == "call_back"]


def runners(stack):
    """The native function just outside each run of Python's frames."""
    physical = [frame for frame in stack if not frame["inlined"]]
    return {outer["function"] for inner, outer in zip(physical, physical[1:])
            if is_python(inner) and not is_python(outer)}


@each_python
def test_ten_thousand_stacks_are_pythons_own(trace, version):
    traced = trace([python_of(version), SCRIPTS / "own_stacks.py", extension(), 10_000], depth=1024)
    expected = {int(size): stack for size, stack in json.loads(traced.stdout).items()}
    assert len(expected) == 10_000

    found, native = {}, set()
    for event in events(traced.trace, "--focus", "^allocate$", "--ignore", "^note$"):
        if event["kind"] in ("allocate", "reallocate") and event["size"] in expected:
            found[event["size"]] = as_python_sees(event["stack"])
            native |= runners(event["stack"])
    for size, stack in expected.items():
        assert found.get(size) == stack, f"the block of {size} bytes"
    # A stripped interpreter has no name for the loop's cold part, which in sid's is nearly all.
    named = {name.split(".")[0] for name in native if name}
    assert named == {"_PyEval_EvalFrameDefault"} or (version, native) == ("debian", {None})


def test_native_frames_stay_what_another_unwinder_finds(trace):
    script = "import os, runpy; os._exit = int; runpy.run_path(%r)" % str(SCRIPTS / "own_stacks.py")
    traced = trace([DEBIAN, "-c", script, extension(), 100], preload=[CHECK_LIBRARY])
    assert re.fullmatch(r"heapscribe: stack check: \d{4,} compared, 0 mismatched\n", traced.stderr)


@each_python
def test_a_thread_without_the_gil_survives_shutdown(trace, version):
    for _ in range(3 if version == "debian" else 20):
        traced = trace([python_of(version), SCRIPTS / "shutdown.py", extension()],
                       preload=[RELEASE_LIBRARY], env={"PYTHONMALLOC": "debug"})
    result = traced.report()
    assert any(len(script_frames(site["stack"])) > 200 for site in result.sites_of("allocate_once"))
    [last] = [site for site in result.sites if 777_777 < site["allocated_bytes"] < 777_877
              and site["allocations"] == 1]
    assert [line for _, line in script_frames(last["stack"])] == [17]


FORKS = """import os
def keep(size):
    return bytearray(size - 1)
before = [keep(3001) for _ in range(50)][::9]
if os.fork() == 0:
    after = keep(100_002)
    os._exit(0)
os.wait()
"""


@each_python
def test_a_forked_child_names_its_own_and_its_inherited_blocks(trace, tmp_path, version):
    traced = trace([python_of(version), "-c", FORKS])
    [child] = [path for path in traced.traces if f".{traced.pid}." not in path.name]
    packed = tmp_path / "packed"
    decode("pack", child, "-o", packed)
    assert script_frames(site_of_size(report(child), 100_002)["stack"]) == [
        ("keep", 3), ("<module>", 6)]

    assert script_frames(site_of_size(report(traced.folder, "--merge"), 100_002)["stack"]) == [
        ("keep", 3), ("<module>", 6)]

    def inherited_stacks(path):
        return [script_frames(site["stack"])
                for site in decode_json("map", "--at", "start", path)["pinning"]]

    inherited = inherited_stacks(child)
    assert any(stack[:1] == [("keep", 3)] and stack[-1] == ("<module>", 4) for stack in inherited)
    for path in traced.traces:
        path.unlink()
    assert inherited_stacks(packed) == inherited


RECURSES = """def descend(depth):
    return descend(depth - 1) if depth else bytearray(123_455)
descend(50)"""


@each_python
def test_the_depth_limits_each_kind_of_frame(trace, version):
    site = site_of_size(trace([python_of(version), "-c", RECURSES], depth=4).report(), 123_456)
    assert script_frames(site["stack"]) == [("descend", 2)] * 4
    assert site["cut"] == "depth"


def test_a_sampled_trace_has_the_frames(trace):
    result = trace([DEBIAN, "-c", RECURSES], sample="8K").report()
    [site] = result.sites_under("descend")[:1]
    assert script_frames(site["stack"])[-2:] == [("descend", 2), ("<module>", 3)]


def test_off_leaves_only_native_frames(trace):
    result = trace([DEBIAN, "-c", RECURSES], python="off").report()
    assert "PyEval_EvalCode" in functions(site_of_size(result, 123_456))
    assert not any(is_python(frame) for site in result.sites for frame in site["stack"])
    assert result["caveats"] == []


def config(*flags):
    return run([f"{DEBIAN}-config", *flags]).stdout.split()


def library_of_debian(suffix):
    folder, name = run([DEBIAN, "-c", "from sysconfig import get_config_var as get;"
                        "print(get('LIBPL'), 'libpython' + get('LDVERSION'))"]).stdout.split()
    return f"{folder}/{name}{suffix}"


def named_script(name, size):
    return f"def {name}():\n allocate({size})\n{name}()"


@pytest.mark.parametrize("linking", ["shared", pytest.param("static", marks=pytest.mark.slow)])
def test_an_embedded_interpreter_lies_between_its_hosts_frames(trace, linking):
    libraries = config("--embed", "--libs") if linking == "shared" else [
        library_of_debian(".a"), "-no-pie", "-rdynamic", "-lm", "-lz", "-lexpat"]
    host = compile_program("interpreters/host.c", *config("--includes"), *libraries)
    traced = trace([host, named_script("first", 100_001), named_script("second", 100_002)])

    result = traced.report()
    for name, size in ("first", 100_001), ("second", 100_002):
        names = [name, "<module>", "run_script", "main"]
        stack = functions(site_of_size(result, size))
        assert [each for each in stack if each in names] == names and stack[0] == "host_allocate"
    text = decode("report", "--native", "--focus", "^first$", traced.trace).stdout
    assert re.search(r"host_allocate  host.c:9\n(.*\n)*? +first  script.py:2\n"
                     r" +<module>  script.py:3\n(.*\n)*? +run_script  host.c", text)
    assert "_PyEval_" not in text


def test_an_interpreter_may_be_loaded_and_unloaded(trace):
    scripts = ["allocate = bytearray\n" + named_script(f"round_{number}", 100_000 + number)
               for number in range(3)]
    result = trace([compile_program("interpreters/loading_host.c"), library_of_debian(".so"),
                    *scripts]).report()
    for number in range(3):
        assert script_frames(site_of_size(result, 100_001 + number)["stack"]) == [
            (f"round_{number}", 3), ("<module>", 4)]


def caveat_of(result, other_kinds=()):
    assert not any(is_python(frame) for site in result.sites for frame in site["stack"])
    assert [caveat["kind"] for caveat in result["caveats"]] == [*other_kinds, "interpreter"]
    return result["caveats"][-1]["text"]


@pytest.mark.parametrize("version, words", [("0x036300f0", "those of Python 3.99."),
                                            ("0x030d00f0", "this build of Python 3.13.")])
def test_an_unknown_interpreter_is_left_alone(trace, version, words):
    program = compile_program("interpreters/future_python.c", "-rdynamic", f"-DVERSION={version}")
    result = trace([program]).report()
    assert words in caveat_of(result)
    assert functions(site_of_size(result, 1234))[:2] == ["PyEval_EvalCode", "main"]


@pytest.mark.slow
@pytest.mark.parametrize("package, allocator, blind_spots", [
    ("python=3.13", "default", []), ("python=3.14", "default", []),
    ("python=3.13", "mimalloc", ["partial"]), ("python=3.14", "mimalloc", ["partial"]),
    ("python-freethreading=3.14", "default", ["partial"])])
def test_the_built_in_mimalloc_counts_where_it_is_used(trace, package, allocator, blind_spots):
    traced = trace([conda_prefix(package) / "bin/python", "-c", RECURSES],
                   env={"PYTHONMALLOC": allocator})
    assert traced.report()["blind_spots"] == blind_spots


@pytest.mark.slow
@pytest.mark.parametrize("package, words, other_kinds", [
    ("python=3.8", "this version of Python.", []),
    ("python-freethreading=3.14", "this build of Python 3.14.", ["blind_spot"])])
def test_real_interpreters_that_are_not_read_say_so(trace, package, words, other_kinds):
    traced = trace([conda_prefix(package) / "bin/python", "-c", RECURSES])
    assert words in caveat_of(traced.report(), other_kinds)
