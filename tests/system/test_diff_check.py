"""diff between two builds and two moments, and check as a gate that cannot pass by accident."""

import json
import shutil

import pytest

import books
from harness import BUILD, PROGRAMS, ROOT, compile_program, decode, decode_json, functions, run

# By function and line: the status, and the change in live bytes.
CHANGES = {
    ("only_new", 103): ("added", 700),
    ("only_old", 107): ("removed", -50),
    ("twins", 113): ("changed", 10),
    ("twins", 114): ("changed", 500),
    ("gains_a_line", 120): ("added", 33),
    ("ambiguous", 127): ("changed", 13),
}
OLD_LIVE = 50 + 2100 + 17_000 + 10


def version(*flags, **options):
    return compile_program("analyses/versions.c", "-w", "-O0", *flags, **options)


@pytest.fixture(scope="module")
def old(module_tracer):
    return module_tracer.run([version()]).trace


@pytest.fixture(scope="module")
def new(module_tracer):
    return module_tracer.run([version("-DNEW", name="renamed")]).trace


@pytest.fixture(scope="module")
def known(module_tracer):
    return books.record(module_tracer).trace


def save(trace, path, *arguments):
    decode("report", "--json", "-o", path, *arguments, trace)
    return path


@pytest.fixture(params=["trace", "report", "edited report"])
def baseline(request, old, tmp_path):
    if request.param == "trace":
        return old
    saved = save(old, tmp_path / "old.json")
    if request.param == "edited report":
        text = json.dumps(json.loads(saved.read_text()), indent=2, sort_keys=True)
        saved.write_bytes(("\ufeff\n" + text + "\n\n").replace("\n", "\r\n").encode())
    return saved


def changes(*arguments, **options):
    return {(functions(site)[0], site["stack"][0]["line"]):
            (site["status"], site["change"]["live_bytes"])
            for site in decode_json("diff", *arguments, **options)["sites"]}


def test_sites_match_across_a_rebuild_with_shifted_lines(baseline, new):
    assert changes(baseline, new) == CHANGES
    diff = decode_json("diff", baseline, new)
    assert diff["totals"]["old"]["live_bytes"] == OLD_LIVE
    assert diff["totals"]["change"]["live_bytes"] == sum(by for _, by in CHANGES.values())
    assert [functions(site)[0] for site in diff["sites"] if site["ambiguous"]] == ["ambiguous"]
    text = decode("diff", "--by", "live", baseline, new).stdout
    assert "+700 B  only_new" in text and "-50 B  only_old" in text and "steady" not in text


def test_either_trace_may_come_from_a_pipe(old, new):
    assert changes("-", new, input=old.read_bytes()) == CHANGES
    assert changes(old, "-", input=new.read_bytes()) == CHANGES


def test_another_compiler_changes_nothing(old, trace):
    assert changes(old, trace([version(compiler="clang")]).trace) == {}


def test_runs_of_a_stripped_program_match(trace):
    assert changes(*(trace([version("-s")]).trace for _ in range(2))) == {}


def test_a_packed_baseline_outlasts_its_program(trace, tmp_path):
    program = shutil.copy(version(), tmp_path / "program")
    before = trace([program]).trace
    decode("pack", "--slim", before, "-o", tmp_path / "packed.hst")
    shutil.copy(version("-DNEW"), program)
    after = trace([program]).trace
    assert changes(tmp_path / "packed.hst", after) == CHANGES
    assert "will not match" in decode("diff", "--json", before, after).stderr


def test_wrappers_are_skipped_in_a_saved_report_too(known, tmp_path):
    assert changes("--skip-wrapper", "xmalloc", save(known, tmp_path / "saved.json"), known) == {}


def test_two_moments(known):
    diff = decode_json("diff", "--from", "mark:edit", "--to", "end", known)
    assert [(books.line_name(site["stack"][0]), site["change"]["live_bytes"],
             site["change"]["allocations"]) for site in diff["sites"]] == [
        ("load", -61_000, 0), ("resize", 15_000, 10), ("wrapper", 11, 1), ("fresh", 7, 1)]


def test_odd_names_in_a_saved_report_stay_text(old, new, tmp_path):
    saved = save(old, tmp_path / "old\033.json")
    saved.write_text(saved.read_text().replace("only_old", r"=\"\u001b[31m\n"))
    text = decode("diff", saved, new).stdout
    assert "\033" not in text and r'="\x1b[31m\x0a' in text


@pytest.mark.parametrize("damage", [
    lambda text: text[:len(text) // 2], lambda text: text + text, lambda text: "{}",
    lambda text: text.replace('"schema":1', '"schema":2'),
    lambda text: text.replace('"peak_bytes"', '"peak"'),
    lambda text: text.replace('"live_bytes":', '"live_bytes":-'),
    lambda text: '{"sites":' + "[" * 100_000])
def test_a_damaged_report_is_refused(old, new, tmp_path, damage):
    saved = save(old, tmp_path / "old.json")
    saved.write_text(damage(saved.read_text()))
    for command in ("diff", saved), ("check", "--baseline", saved):
        assert "old.json' is not what" in decode(*command, new, status=3).stderr


@pytest.mark.parametrize("flag, value", [
    ("--max-peak", books.PEAK), ("--max-live", books.LIVE),
    ("--max-allocations", books.ALLOCATIONS), ("--max-allocated", 5_130_018)])
def test_a_budget_is_exact_and_a_failure_names_its_cause(known, flag, value):
    assert decode_json("check", flag, value, known)["passed"]
    failed = decode_json("check", flag, value - 1, known, status=1)
    assert not failed["passed"] and functions(failed["checks"][0]["sites"][0])[0] == "load"
    assert "load  books.c:" in decode("check", flag, value - 1, known, status=1).stdout


def test_a_baseline_with_a_tolerance(baseline, old, new):
    by_live = ["check", "--baseline", baseline, "--by", "live"]
    decode("check", "--baseline", baseline, old)
    decode(*by_live, "--tolerance", "6.3%", new)
    check, = decode_json(*by_live, "--tolerance", "6.2", new, status=1)["checks"]
    assert (check["baseline"], check["value"]) == (OLD_LIVE, OLD_LIVE + 1206)
    assert [site["change"]["live_bytes"] for site in check["sites"]] == [700, 500, 33, 13, 10]


def test_suppressions_lower_the_baseline_too(baseline, new, tmp_path):
    (tmp_path / "supp").write_text("leak:gains_a_line\n")
    check, = decode_json("check", "--baseline", baseline, "--by", "live", "--suppressions",
                         tmp_path / "supp", new, status=1)["checks"]
    assert check["baseline"] == OLD_LIVE - 17_000


def test_command_lines_that_would_prove_nothing_are_refused(known, tmp_path):
    saved = save(known, tmp_path / "saved.json")
    for arguments in (["check"], ["check", "--tolerance", "5", "--max-peak", "1G"], ["diff"],
                      ["check", "--baseline", saved, "--focus", "edit"], ["diff", "-", "-"],
                      ["check", "--max-peak", "1G", "--from", "mark:misspelt"]):
        decode(*arguments, *([] if "-" in arguments else [known]), status=2)


@pytest.mark.parametrize("ending, problem", [
    ("kill", "lacks its end"), ("pause", "paused"), ("exec", "called exec")])
def test_a_partial_trace_passes_only_if_allowed(tracer, ending, problem):
    traced = books.record(tracer, ending, output="first.hst", status=None)
    check = ["check", "--max-peak", "1G", traced.folder / "first.hst"]
    assert problem in decode_json(*check, status=1)["problems"][0]
    decode(*check, "--allow-incomplete")
    decode(*check, "--to", "mark:edit")


def test_an_empty_range_fails(known):
    for moment in ("--from", "1h"), ("--at", "start"):
        assert "no event" in decode("check", "--max-peak", "1G", *moment, known, status=1).stdout


def test_a_trace_that_is_cut_short_fails(known):
    decode("check", "--max-peak", "1G", "-", input=known.read_bytes()[:-10], status=1)


def test_a_blind_trace_never_passes(trace):
    program = compile_program("report/family.c", PROGRAMS / "library/bump_allocator.c")
    blind = trace([program, "heavy"], patch=0).trace
    result = decode("check", "--max-peak", "1G", "--allow-incomplete", blind, status=1)
    assert "its own malloc" in result.stdout


def test_a_filter_that_keeps_nothing_fails_unless_that_is_the_budget(known):
    assert "No allocation passes" in decode("check", "--max-peak", "1G", "--focus", "misspelt",
                                            known, status=1).stdout
    assert not decode_json("check", "--max-peak", "1G", "--thread", "none", known,
                           status=1)["passed"]
    decode("check", "--max-allocations", "0", "--focus", "^unload$", known)
    decode("check", "--max-allocations", "0", "--from", "mark:unload", known)


def test_an_estimate_passes_only_beyond_its_margin(tracer):
    sampled = books.record(tracer, sample="64M").trace
    check, = decode_json("check", "--max-live", "1K", "--to", "mark:load", sampled,
                         status=1)["checks"]
    assert (check["value"], check["verdict"]) == (0, "undecided")
    decode("check", "--max-live", "100G", sampled)


def test_one_bad_trace_fails_the_lot(old, known, tmp_path):
    assert "passed for 2 of 2" in decode("check", "--max-peak", "1G", old, known).stdout
    assert "failed for 1 of 2" in decode("check", "--max-peak", "1M", old, known, status=1).stdout
    decode("check", "--max-peak", "1G", old, tmp_path / "missing.hst", status=3)
    decode("check", "--max-peak", "1G", tmp_path, status=3)


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["meson", "cmake"])
@pytest.mark.parametrize("flags, passes", [("-g", False), ("-g -DFIXED", True)])
def test_the_example_gates(tmp_path, tool, flags, passes):
    examples = ROOT / "docs/examples"
    env = {"PATH": f"{BUILD}/decoder:/usr/bin:/bin:/usr/local/bin", "CFLAGS": flags}
    if tool == "meson":
        run(["meson", "setup", tmp_path, examples], env=env)
        test = ["meson", "test", "--print-errorlogs"]
    else:
        run(["cmake", "-S", examples, "-B", tmp_path], env=env)
        run(["cmake", "--build", tmp_path], env=env)
        test = ["ctest", "--output-on-failure"]
    result = run(test, cwd=tmp_path, env=env, status=None)
    assert (result.returncode == 0) == passes
    assert ("format_number" in result.stdout) != passes
