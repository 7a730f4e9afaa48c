"""`heapscribe html`. What the page does in a browser is tested by tests/web/page.test.js."""

import os
import re
import shutil

import pytest

from harness import DECODER, PLAIN_DECODER, ROOT, compile_program, decode, run

MARKUP = "</script><img src=x><!--"


@pytest.fixture
def small_trace(trace):
    return trace([compile_program("html/phases.c"), 10]).trace


def case(source, *flags):
    return compile_program(f"html/{source}", "-w", "-O0", *flags)


def test_the_page_works_in_chromium(tracer, tmp_path):
    program = compile_program("html/phases.c")
    odd_program = tmp_path / "odd"
    run(["objcopy", "--strip-debug", "--redefine-sym", f"renamed={MARKUP}", program, odd_program])
    doomed_program = shutil.copy(program, tmp_path / "doomed")

    for name, traced in {
        "old": tracer.run([program, 2000]),
        "new": tracer.run([program, 3000]),
        "sampled": tracer.run([program, 2000], sample="8K"),
        "markup": tracer.run([odd_program, 10, MARKUP]),
        "missing": tracer.run([doomed_program, 10]),
        "leaky": tracer.run([compile_program("html/leaky.c")], snapshot="exit"),
        "empty": tracer.run(["true"]),
        "two_lines": tracer.run([case("two_lines.c")]),
        "template_line": tracer.run([case("template_line.cpp", "-O2")]),
        "repeated_mark": tracer.run([case("repeated_mark.c")]),
        "mixed_retainer": tracer.run([case("mixed_retainer.c")], snapshot="exit"),
        "reserved": tracer.run([case("reserved.c")]),
        "killed": tracer.run([case("forked.c"), "kill"], status=-9),
    }.items():
        traced.trace.rename(tmp_path / f"{name}.hst")
    for name, command in {"family": [compile_program("answers/random_family.c"), 3],
                          "forked": [case("forked.c")]}.items():
        (tmp_path / name).mkdir()
        tracer.run(command, cwd=tmp_path / name)
    os.remove(doomed_program)

    result = run(["node", ROOT / "tests/web/page.test.js"], cwd=tmp_path, status=None, timeout=400,
                 env={"HOME": tmp_path, "HS_DECODER": DECODER, "HS_MARKUP": MARKUP})
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_pipe_gives_a_whole_page(small_trace):
    page = decode("html", "-", input=small_trace.read_bytes()).stdout
    assert page.startswith("<!doctype html>")
    assert page.endswith("</html>\n")


@pytest.mark.parametrize("kept_share", [0.3, 0.9, 0.99])
def test_a_trace_that_is_cut_short_gives_a_page(small_trace, kept_share):
    data = small_trace.read_bytes().rstrip(b"\0")
    result = decode("html", "-", input=data[:int(len(data) * kept_share)])
    assert result.stdout.endswith("</html>\n")


def test_a_snapshot_that_cannot_be_used_costs_only_its_views(trace):
    traced = trace([compile_program("html/leaky.c")], snapshot="exit", paused=1)
    result = decode("html", traced.trace)
    assert "no leaks or retainers" in result.stderr
    assert result.stdout.endswith("</html>\n")


def test_a_bad_baseline_leaves_the_output_as_it_was(small_trace, tmp_path):
    page = tmp_path / "page.html"
    page.write_text("earlier")
    result = decode("html", small_trace, "--baseline", tmp_path / "none.hst", "-o", page, status=3)
    assert "none.hst" in result.stderr
    assert page.read_text() == "earlier"


def test_the_baseline_is_never_overwritten(small_trace, tmp_path):
    baseline = shutil.copy(small_trace, tmp_path / "old.hst")
    decode("html", small_trace, "--baseline", baseline, "-o", baseline, status=3)
    assert baseline.read_bytes() == small_trace.read_bytes()


def test_a_page_with_every_view_reads_the_trace_twice(trace, tmp_path):
    program = compile_program("analyses/caveats.c")
    recorded = trace([program, "churn"], snapshot="exit").trace

    def bytes_read(*arguments):
        run(["strace", "-o", tmp_path / "calls", "-e", "trace=read,pread64", "-P", recorded,
             PLAIN_DECODER, *arguments, recorded])
        return sum(map(int, re.findall(r"= (\d+)$", (tmp_path / "calls").read_text(), re.M)))

    once = bytes_read("report")
    assert once > recorded.stat().st_size / 2
    assert bytes_read("html", "--thread", "main", "--baseline", trace([program]).trace) <= 2 * once
