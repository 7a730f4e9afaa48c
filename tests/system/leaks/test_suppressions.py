"""LeakSanitizer's and valgrind's files mean here what they mean there."""

import re
import shutil
from pathlib import Path

import pytest

from harness import PROGRAMS, compile_library, compile_program, decode, decode_json, run

ALL = 511
# By rule: the bytes that are still lost.
SANITIZER_RULES = {"libdrv.so.1": 510, "__strdup": 507, "operator new": 509, "realloc": 503,
                   "calloc": 15, "second": 463, "middle": 127, "^leaf": 255, "suppressed.cpp": 0}
VALGRIND_ENTRIES = {
    "fun:calloc|fun:_Z6middlev": ALL - 128,
    "fun:calloc|fun:_Z5outerv": ALL - 64,
    "fun:_Znam": ALL - 2,
    "fun:malloc|fun:strdup|fun:_Z4work*": ALL - 4,
    "...|obj:*/libdrv.so.535.1": ALL - 1,
    "fun:*alloc|...|fun:main": 2,
    "fun:calloc|fun:main": ALL,
    "fun:calloc|src:suppressed.cpp|src:supp*.cpp": 15,
    "fun:calloc|fun:_Z4l?afv|fun:_Z4workPKc": ALL - 256,
    "match-leak-kinds: indirect|fun:calloc": ALL - 32 - 128 - 256,
    "match-leak-kinds: possible, reachable|fun:calloc": ALL,
}


def entry(frames):
    return "{\n  a name\n  Memcheck:Leak\n  " + frames.replace("|", "\n  ") + "\n}\n"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    shutil.copy(compile_library("leaks/suppressed_lib.c", "-O0", "-Wl,-soname,libdrv.so.1"),
                folder / "libdrv.so.535.1")
    (folder / "libdrv.so.1").symlink_to("libdrv.so.535.1")
    return folder / "libdrv.so.1"


def program(library, *flags):
    return compile_program("leaks/suppressed.cpp", "-O0", library, f"-Wl,-rpath,{library.parent}",
                           *flags)


@pytest.fixture(scope="module")
def recorded(module_tracer, library):
    return module_tracer.run([program(library)], snapshot="exit").trace


def still_lost(recorded, rules):
    totals = decode_json("leaks", "--suppressions", rules, recorded)["totals"]
    return totals["definitely_lost"]["bytes"] + totals["indirectly_lost"]["bytes"]


def write(folder, text):
    (folder / "rules").write_text(text, newline="")
    return folder / "rules"


@pytest.mark.parametrize("rule", SANITIZER_RULES)
def test_a_rule_suppresses_what_leaksanitizer_does(recorded, library, tmp_path, rule):
    rules = write(tmp_path, f"leak:{rule}\n")
    said = run([program(library, "-fsanitize=leak")], status=None,
               env={"LSAN_OPTIONS": f"suppressions={rules}:fast_unwind_on_malloc=0"}).stderr
    summary = re.search(r"SUMMARY: LeakSanitizer: (\d+) byte", said)
    assert still_lost(recorded, rules) == SANITIZER_RULES[rule] == int(summary[1] if summary else 0)


@pytest.mark.parametrize("frames", VALGRIND_ENTRIES)
def test_an_entry_suppresses_its_blocks(recorded, tmp_path, frames):
    assert still_lost(recorded, write(tmp_path, entry(frames))) == VALGRIND_ENTRIES[frames]


def lost_by_memcheck(command, rules):
    said = run(["valgrind", "--leak-check=full", f"--suppressions={rules}", command]).stderr
    return sum(map(int, re.findall(r"(?:definitely|indirectly) lost: (\d+)", said)))


@pytest.mark.slow
@pytest.mark.parametrize("frames", VALGRIND_ENTRIES)
def test_memcheck_agrees_on_an_entry(library, tmp_path, frames):
    rules = write(tmp_path, entry(frames.replace(", ", ",")))
    assert lost_by_memcheck(program(library), rules) == VALGRIND_ENTRIES[frames]


def test_each_rule_is_accounted_for(recorded, tmp_path):
    other = "{\nother\nMemcheck:Param\nwrite(buf)\nfun:write\n}\n"
    text = "\ufeff# ours\n\nleak:nothing_here\n" + other + entry("FUN: _Znam") + "leak:leaf\n"
    rules = write(tmp_path, text.replace("\n", "\r\n"))
    document = decode_json("leaks", "--suppressions", rules, recorded)
    assert [(rule["line"], rule["bytes"]) for rule in document["suppressions"]] == [
        (3, 0), (10, 2), (15, 256)]
    result = decode("leaks", "--suppressions", rules, recorded)
    assert "256 B in 1 block: leak:leaf  (rules:15)" in result.stdout
    assert "not about leaks: 1 suppression" in result.stdout
    assert "rules:3: leak:nothing_here" in result.stderr


@pytest.mark.parametrize("text, words", [
    ("{\nname\nMemcheck:Leak\nfun:malloc\n", "lacks its closing }"),
    ("{\nname\nMemcheck:Leak\n}\n", "line 4"), (entry("func:malloc"), "A frame is fun:NAME"),
    (entry("match-leak-kinds: certain|fun:malloc"), "The kinds are")])
def test_a_malformed_entry_is_refused(recorded, tmp_path, text, words):
    assert words in decode("leaks", "--suppressions", write(tmp_path, text), recorded,
                           status=3).stderr


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["libexec/valgrind/default.supp",
                                     "share/glib-2.0/valgrind/glib.supp",
                                     "lib/valgrind/python*.supp"])
def test_debians_own_files_are_read_whole(recorded, pattern):
    path = next(Path("/usr").glob(pattern))
    document = decode_json("leaks", "--suppressions", path, recorded)
    entries = len(re.findall(r"^\s*\{\s*$", path.read_text(), re.MULTILINE))
    assert len(document["suppressions"]) + document["skipped_suppressions"] == entries > 0


def test_generated_suppressions_survive_a_rebuild(recorded, library, trace, tmp_path):
    rules = write(tmp_path, decode("leaks", "--gen-suppressions", recorded).stdout)
    source = tmp_path / "moved.cpp"
    source.write_text("int more() { return 1; }\n\n"
                      + (PROGRAMS / "leaks/suppressed.cpp").read_text())
    for flags in (["-O0"], ["-O1"]):
        rebuilt = compile_program(source, *flags, library, f"-Wl,-rpath,{library.parent}")
        assert still_lost(trace([rebuilt], snapshot="exit").trace, rules) == 0
    assert lost_by_memcheck(program(library), rules) == 0

    # And they hide no other leak.
    other = trace([compile_program("leaks/stale_word.c", "-O0")], snapshot="exit").trace
    assert still_lost(other, rules) == 100
