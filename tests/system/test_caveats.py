"""Each caveat is made once, and found in every command, every export and the page."""

import base64
import gzip
import json
import re
import shutil
import signal
import zlib
from pathlib import Path

import pytest

from attach.support import WAITS_FIRST, attached_run, attaches
from harness import PROGRAMS, compile_program, decode, decode_json, report, wait_until

QUESTIONS = (["report"], ["ledger"], ["timeline"], ["growth"], ["modules"], ["top", "--count", "1"],
             ["diff", "--from", "start"], ["check", "--max-peak", "1G"], ["map"])
SNAPSHOT_QUESTIONS = (["leaks"], ["retainers"], ["inspect"])
# These know too little to make a graph of, and say so in their refusal.
NO_GRAPH = ("sampled", "paused", "slim", "blind_spot", "killed", "damaged", "stopped", "attached")


def subject():
    return compile_program("analyses/caveats.c")


def make_slim(tracer):
    trace = tracer.run([subject(), "exit"]).trace
    decode("pack", "--slim", trace, "-o", trace.with_name("slim.hst"))
    return trace.with_name("slim.hst")


def make_changed_module(tracer):
    program = shutil.copy(subject(), tracer.new_folder())
    trace = tracer.run([program, "exit"], snapshot="exit").trace
    with open(program, "ab") as file:
        file.write(b"rebuilt")
    return trace


def make_damaged(tracer):
    trace = tracer.run([subject(), "exit"]).trace
    trace.write_bytes(trace.read_bytes()[:-9])
    return trace


def make_forked(tracer):
    traces = tracer.run([subject(), "fork"], snapshot="exit").traces
    return next(trace for trace in traces if report(trace)["process"]["forked"])


def make_dropped_events(tracer):
    trace = tracer.new_folder() / "t.hst"
    decode("run", "--keep", "1M", "--snapshot", "exit", "-o", trace,
           compile_program("production/seeded.c"), 1, 300_000, 1, 100)
    return trace


def make_attached(tracer):
    program = compile_program("analyses/caveats.c", WAITS_FIRST)
    return Path(attached_run(tracer.new_folder(), program, "exit")[0]["trace"])


MAKERS = {
    "sampled": lambda tracer: tracer.run([subject(), "exit"], sample=512).trace,
    "paused": lambda tracer: tracer.run([subject(), "pause"]).trace,
    "killed": lambda tracer: tracer.run([subject(), "kill"], status=-signal.SIGKILL).trace,
    "stopped": lambda tracer: tracer.run([subject(), "churn"], max_size="256K").trace,
    "blind_spot": lambda tracer: tracer.run([compile_program(
        "analyses/caveats.c", PROGRAMS / "library/bump_allocator.c"), "exit"], patch=0).trace,
    "slim": make_slim,
    "forked": make_forked,
    "changed_module": make_changed_module,
    "damaged": make_damaged,
    "dropped_events": make_dropped_events,
    "attached": make_attached,
}


def unwrapped(text):
    return " ".join(text.split())


def page_report(trace):
    page = decode("html", trace).stdout
    packed = base64.b64decode(re.findall(r"[A-Za-z0-9+/=]{200,}", page)[-1])
    sections = zlib.decompress(packed, wbits=47).decode()
    return json.loads(re.search(r"^report (.*)", sections, re.MULTILINE)[1])


def assert_answers_have(caveat, questions, path):
    for question in questions:
        assert caveat in decode_json(*question, path, status=None)["caveats"], question
        assert caveat["text"] in unwrapped(decode(*question, path, status=None).stdout), question


@pytest.mark.parametrize("kind", [pytest.param(kind, marks=[attaches] if kind == "attached" else [])
                                  for kind in MAKERS])
def test_a_caveat_is_in_every_answer(tracer, kind):
    trace = MAKERS[kind](tracer)
    caveat, = report(trace)["caveats"]
    assert caveat["kind"] == kind

    needs_addresses = QUESTIONS[-1:] if kind == "slim" else ()
    assert_answers_have(caveat, [q for q in QUESTIONS if q not in needs_addresses], trace)
    assert caveat in page_report(trace)["caveats"]
    if kind != "slim":
        assert caveat in decode_json("events", "--last", "1", trace)["caveats"]
        assert caveat["text"] in decode("events", "--last", "1", trace).stderr
        assert caveat["text"] in decode("map", trace, "-o", trace.with_name("map.png")).stderr

    for name in ("pprof", "massif", "heaptrack", "folded", "csv"):
        result = decode("export", "--format", name, trace, "-o", trace.with_name(name))
        assert caveat["text"] in result.stderr, name
    assert caveat["text"].encode() in gzip.decompress(trace.with_name("pprof").read_bytes())
    assert caveat["text"] in trace.with_name("massif").read_text().splitlines()[0]
    assert f"\n# {caveat['text']}\n" in trace.with_name("heaptrack").read_text()

    # It outlasts packing and saving, and is the baseline's when that is compared with.
    decode("pack", trace, "-o", trace.with_name("packed"))
    decode("report", "--json", trace, "-o", trace.with_name("saved"))
    sound = tracer.run([subject(), "exit"]).trace
    for old in (trace.with_name("packed"), trace.with_name("saved")):
        document = decode_json("diff", old, sound)
        assert [each["kind"] for each in document["caveats"]] == [kind], old.name
        assert document["old"]["caveats"] and not document["new"]["caveats"]

    if kind not in NO_GRAPH:
        assert_answers_have(caveat, SNAPSHOT_QUESTIONS, trace)
    # An image has no events, so it lacks nothing by those that were dropped.
    if kind not in (*NO_GRAPH, "dropped_events"):
        decode("image", trace, "-o", trace.with_name("image"))
        assert kind in [each["kind"]
                        for each in decode_json("leaks", trace.with_name("image"))["caveats"]]


def test_a_sound_trace_has_none(trace):
    recorded = trace([subject(), "exit"], snapshot="exit").trace
    for question in (*QUESTIONS, *SNAPSHOT_QUESTIONS, ["events", "--last", "1"]):
        assert decode_json(*question, recorded)["caveats"] == [], question
    assert decode("export", "--format", "folded", recorded).stderr == ""


def test_a_process_that_still_runs_is_one(tracer):
    folder = tracer.new_folder()
    with tracer.start([subject(), "wait"], cwd=folder, output="t.hst") as process:
        wait_until(lambda: (folder / "ready").exists(), "the program")
        assert [each["kind"] for each in report(folder / "t.hst")["caveats"]] == ["running"]
        process.kill()


def test_a_run_counts_the_processes_that_have_one(tracer):
    folder = make_forked(tracer).parent
    assert "forked" not in decode("report", folder).stdout
    shutil.copy(tracer.run(["sh", "-c", "kill -9 $$"], status=-9).trace, folder)
    text = decode("report", folder).stdout
    assert "For 1 of 3 processes: The process was killed" in text and "are of 2 runs" in text
