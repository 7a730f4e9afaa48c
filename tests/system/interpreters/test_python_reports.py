"""Python's frames in the decoder's answers."""

import base64
import gzip
import json
import re
import shutil
from collections import Counter

import pytest

from harness import ROOT, decode, decode_json, report, run
from zoo.rows import conda_prefix

from .support import DEBIAN, SCRIPTS, extension, is_python, script_frames, site_of_size

SCRIPT = """import ctypes, sys
class Cache:
    def fill(self):
        return ctypes.CDLL(sys.argv[1]).make_buffer(9_000_000)
def malloc():
    return Cache().fill()
def main():
    malloc()
main()
"""
FRAMES = [("Cache.fill", 4), ("malloc", 6), ("main", 8), ("<module>", 9)]


@pytest.fixture(scope="module")
def filled(module_tracer):
    """The script is gone by the time that its trace is read."""
    folder = module_tracer.new_folder()
    (folder / "job.py").write_text(SCRIPT)
    traced = module_tracer.run([DEBIAN, "-S", "job.py", extension()], cwd=folder, snapshot="exit")
    (folder / "job.py").unlink()
    return traced.trace


def first_row(trace, *flags):
    """Its frames, without the figures."""
    text = decode("report", "--top", "1", *flags, trace).stdout
    rows = text.split("function, then its callers\n")[1].split("\n\n")[0].splitlines()[:-1]
    return [re.sub(r"^ *([\d.]+ MiB +\d+% +1)? +", "", row) for row in rows]


def test_json_has_every_frame_and_its_language(filled):
    stack = site_of_size(report(filled), 9_000_000)["stack"]
    assert stack[0]["function"] == "make_buffer" and "language" not in stack[0]
    assert script_frames(stack) == FRAMES
    assert next(filter(is_python, stack)) == {
        "function": "Cache.fill", "file": str(filled.parent / "job.py"), "line": 4, "module": None,
        "offset": "0x0", "inlined": False, "language": "python"}


def test_a_row_is_charged_to_the_python_line(filled):
    assert first_row(filled) == ["Cache.fill  job.py:4  e.g. via make_buffer", "malloc  job.py:6",
                                 "main  job.py:8", "<module>  job.py:9"]


def test_a_python_function_may_be_a_wrapper(filled):
    assert first_row(filled, "--skip-wrapper", "Cache.*")[0] == "malloc  job.py:6  via Cache.fill"


def test_native_frames_are_shown_when_asked_for(filled):
    native = first_row(filled, "--native", "--stack-depth", "0")
    assert native[0] == "make_buffer  extension.c:16" and native[-1] == "<module>  job.py:9"
    assert not any("python3" in row for row in native)
    everything = first_row(filled, "--no-skip-common-wrappers", "--stack-depth", "0")
    # The loop between them has no name where it is all in the cold part of a stripped file.
    assert everything[everything.index("<module>  job.py:9") + 2].startswith("PyEval_EvalCode")


def test_an_import_is_charged_to_its_statement(trace):
    traced = trace([DEBIAN, "-S", "-c", "\nimport textwrap"])
    assert traced.report().sites_under("_compile_bytecode")
    text = decode("report", "--top", "0", "--focus", "_compile_bytecode", traced.trace).stdout
    assert "<module>  <string>:2" in text and "re/__init__.py:" in text
    assert "_call_with_frames_removed" not in text and "_compile_bytecode  " not in text


@pytest.mark.parametrize("format", ["folded", "csv", "massif", "heaptrack", "pprof"])
def test_every_export_has_the_frames(filled, tmp_path, format):
    decode("export", "--format", format, "-o", tmp_path / "export", filled)
    data = (tmp_path / "export").read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    assert b"Cache.fill" in data and b"make_buffer" in data


def test_a_flame_graph_has_the_lines_and_may_lack_the_interpreter(filled):
    def heaviest(*flags):
        lines = decode("export", "--format", "folded", *flags, filled).stdout.splitlines()
        [line] = [line for line in lines if line.endswith(" 9000000")]
        return line

    script = "<module> (job.py:9);main (job.py:8);malloc (job.py:6);Cache.fill (job.py:4)"
    assert re.search(f";PyEval_EvalCode;[^;]+;{re.escape(script)};", heaviest())
    folded = heaviest("--skip-common-wrappers")
    assert folded.endswith(f"{script} 9000000") and "PyEval" not in folded


def test_the_page_has_the_frames(filled, tmp_path):
    decode("html", "-o", tmp_path / "page.html", filled)
    payloads = re.findall(r">\s*(H4sI[\w+/=\s]+)<", (tmp_path / "page.html").read_text())
    assert any(b'"Cache.fill"' in gzip.decompress(base64.b64decode(each)) for each in payloads)


@pytest.mark.parametrize("flags", [[], ["--slim"]])
def test_a_packed_trace_keeps_the_frames(filled, tmp_path, flags):
    decode("pack", *flags, filled, "-o", tmp_path / "packed.hst")
    assert first_row(tmp_path / "packed.hst") == first_row(filled)


def test_an_image_keeps_the_frames(filled, tmp_path):
    decode("image", filled, "-o", tmp_path / "heap.img")
    stacks = [leak["stack"] for leak in decode_json("leaks", tmp_path / "heap.img")["sites"]]
    assert FRAMES in map(script_frames, stacks)


@pytest.mark.parametrize("flags", [[], ["--compact"]])
def test_a_saved_report_equals_its_trace(filled, tmp_path, flags):
    saved = tmp_path / "saved.json"
    saved.write_text(decode("report", "--json", *flags, filled).stdout)
    for grouping in "function", "stack":
        assert "  job.py" not in decode("diff", "--group-by", grouping, saved, filled).stdout


def test_a_suppression_may_name_a_python_function(filled, tmp_path):
    (tmp_path / "known.supp").write_text("leak:Cache.fill\n")
    assert "Cache.fill" in decode("leaks", filled).stdout
    shown = decode("leaks", "--suppressions", tmp_path / "known.supp", filled).stdout
    assert "job.py:4" not in shown


@pytest.mark.parametrize("beyond, applies", [("PyEval_EvalCode", True), ("main", False)])
def test_valgrinds_entries_know_only_native_frames(filled, tmp_path, beyond, applies):
    (tmp_path / "known.supp").write_text("{\nknown\nMemcheck:Leak\nfun:malloc\nfun:make_buffer\n"
                                         f"...\nobj:*_ctypes*\nobj:*python3*\nobj:*\n"
                                         f"fun:{beyond}\n}}\n")
    shown = decode("leaks", "--suppressions", tmp_path / "known.supp", filled).stdout
    assert ("job.py:4" not in shown) == applies


def test_a_generated_suppression_fits_only_its_own_function(trace, tmp_path):
    def leaks(name, *flags):
        script = (f"import ctypes\ndef {name}():\n lost = bytearray(200_000)\n"
                  f" ctypes.pythonapi.Py_IncRef(ctypes.py_object(lost))\n{name}()")
        traced = trace([DEBIAN, "-S", "-c", script], snapshot="exit",
                       env={"PYTHONMALLOC": "malloc"})
        return decode("leaks", "--focus", f"^{name}$", *flags, traced.trace).stdout

    known = tmp_path / "known.supp"
    known.write_text(leaks("first", "--gen-suppressions"))
    assert "   ...\n   fun:first\n   fun:<module>\n}" in known.read_text()
    assert "first  <string>:3" not in leaks("first", "--suppressions", known)
    assert "second  <string>:3" in leaks("second", "--suppressions", known)


def test_the_instructions_of_one_line_are_one_site(trace):
    script = "def make(n):\n return bytes(n), b'x' * n, [0] * (n // 8)\nmake(1_000_000)"
    traced = trace([DEBIAN, "-S", "-c", script])
    assert len(traced.report().sites_under("make")) == 3
    [site] = traced.report("--skip-common-wrappers").sites_under("make")
    assert site["allocations"] == 3


def recorded(tmp_path, *words, env=None):
    result = decode("run", "-o", tmp_path / "run.hst", *words, env=env)
    return tmp_path / "run.hst", result


@pytest.mark.parametrize("mode", ["frames", "objects"])
def test_growth_names_the_lines_that_leak(tmp_path, mode):
    trace, _ = recorded(tmp_path, "--python", mode, DEBIAN, "-S", SCRIPTS / "service.py")
    growing = decode("growth", trace).stdout.split("Grew early")[0]
    assert "keep_frame  service.py:19" in growing and "remember_session  service.py:15" in growing
    assert ("run --python objects" in growing.replace("\n", " ")) == (mode == "frames")


@pytest.mark.parametrize("flags, is_pooled", [([], False), (["-E"], True)])
def test_objects_are_blocks_unless_python_ignores_the_variable(tmp_path, flags, is_pooled):
    script = "def make(): return [object() for _ in range(5000)]\nmake()"
    trace, _ = recorded(tmp_path, "--python", "objects", DEBIAN, "-S", *flags, "-c", script)
    result = report(trace)
    assert (result.allocated_under("make")["allocations"] < 5000) == is_pooled
    assert [caveat["kind"] for caveat in result["caveats"]] == ["pooled_objects"] * is_pooled


def test_objects_keeps_pythons_checks_of_its_heap(tmp_path):
    _, result = recorded(tmp_path, "--python", "objects", "printenv", "PYTHONMALLOC",
                         env={"PYTHONMALLOC": "debug"})
    assert result.stdout == "malloc_debug\n"


# memray's own peak counts mappings, which are no part of our heap. So this finds that of the rest.
MEMRAYS_PEAK = """import collections, json, sys
from memray import AllocatorType as Type, FileReader

def replay(stop=None):
    live, total, peak = {}, 0, (0, 0)
    for number, record in enumerate(FileReader(sys.argv[1]).get_allocation_records()):
        if record.allocator == Type.FREE and record.address in live:
            total -= live.pop(record.address)[0]
        elif record.allocator not in (Type.FREE, Type.MMAP, Type.MUNMAP):
            live[record.address] = record.size, stop and record.stack_trace(1)
            total += record.size
            peak = max(peak, (total, number))
        if number == stop:
            return live.values()
    return replay(peak[1])

lines = collections.Counter()
for size, stack in replay():
    for _, file, line in stack:
        lines[f"{file}:{line}"] += size
print(json.dumps(lines))"""


@pytest.mark.slow
@pytest.mark.parametrize("job", ["numpy", "pandas"])
def test_the_largest_lines_at_the_peak_are_memrays(trace, tmp_path, job):
    python = conda_prefix("python=3.12 numpy pandas memray") / "bin/python"
    script = shutil.copy(ROOT / f"scripts/benchmark/workloads/py_{job}.py", tmp_path)
    run([python, "-m", "memray", "run", "-o", tmp_path / "memray", script])
    theirs = Counter(json.loads(run([python, "-c", MEMRAYS_PEAK, tmp_path / "memray"]).stdout))

    # memray does not see what it has imported for itself, and the job need not import that again.
    alike = f"import memray.commands, runpy; runpy.run_path({str(script)!r})"
    ours = Counter()
    for site in trace([python, "-c", alike]).report("--focus", f"py_{job}.py").sites:
        for frame in list(filter(is_python, site["stack"]))[:1]:
            ours[f"{frame['file']}:{frame['line']}"] += site["peak_bytes"]
    lines = {line for line, _ in ours.most_common(10) + theirs.most_common(10)}
    print(*(f"{ours[line]} {theirs[line]} {line[-40:]}" for line in lines), sep="\n")
    assert len(lines) >= 10
    assert {line: ours[line] for line in lines} == pytest.approx(
        {line: theirs[line] for line in lines}, rel=0.05)
