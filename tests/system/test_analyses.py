"""timeline, ledger and growth on programs whose answers are known, and what all analyses share."""

import json
import re

import pytest

import books
from harness import (ROOT, compile_program, decode, decode_json, events, functions, report, run,
                     wait_until)

COMMANDS = [["timeline"], ["ledger"], ["growth"], ["diff", "--from", "start"],
            ["check", "--max-live", "0", "--allow-incomplete"]]


@pytest.fixture(scope="module")
def known(module_tracer):
    return books.record(module_tracer).trace


@pytest.fixture
def suppress_load(tmp_path):
    (tmp_path / "leaks.supp").write_text("leak:^load$\n")
    return ["--suppressions", tmp_path / "leaks.supp"]


def phases(trace, *arguments):
    return {phase["name"]: (phase["allocations"], phase["allocated_bytes"], phase["peak_bytes"],
                            phase["left_bytes"], phase["live_bytes"])
            for phase in decode_json("timeline", *arguments, trace)["phases"]}


def test_phases_say_what_they_allocated_and_left_behind(known):
    assert phases(known) == {
        None: (0, 0, 0, 0, 0),
        "load": (101, books.PEAK, books.PEAK, 100_000, 39_000),
        "edit": (12, 30_018, 120_000, 30_018, 15_018),
        "unload": (0, 0, 119_018, 0, 0),
    }
    assert re.search(r"14.6 KiB still live from edit", decode("timeline", known).stdout)


def test_a_range_keeps_the_levels_that_it_starts_with(known):
    assert phases(known, "--from", "mark:edit", "--to", "mark:unload")["edit"] == (
        12, 30_018, 120_000, 30_018, 30_018)
    timeline = decode_json("timeline", "--from", "mark:unload", known)
    assert timeline["peak"]["heap_bytes"] == 119_018


@pytest.mark.parametrize("axis", ["time", "events"])
@pytest.mark.parametrize("count", ["1", "7", "0"])
def test_no_number_of_points_loses_a_peak(known, axis, count):
    points = decode_json("timeline", "--axis", axis, "--points", count, known)["points"]
    samples = [event["size"] for event in events(known) if event["kind"] == "rss"]
    assert len(points) <= (int(count) or 2048)
    assert max(point["heap_bytes"] for point in points) == books.PEAK
    assert max(point["mapped_bytes"] for point in points) == 1 << 20
    assert max(point["rss_bytes"] or 0 for point in points) == max(samples)
    assert sum(point["allocations"] for point in points) == books.ALLOCATIONS
    assert points[-1]["live_bytes"] == books.LIVE


@pytest.mark.parametrize("columns", [40, 80, 300])
def test_the_chart_fits_and_points_at_its_peak(known, columns):
    lines = decode("timeline", "--axis", "events", known,
                   env={"COLUMNS": columns, "LANG": "C"}).stdout.splitlines()
    top = next(line for line in lines if line.startswith("4.86 MiB |"))
    pointer = next(line for line in lines if line.startswith("    peak"))
    assert top[pointer.index("^")] == "#"
    assert all(len(line) <= columns for line in lines if line[8:10] in (" |", " +"))
    assert "".join(lines).isascii()


def test_endless_marks_are_counted_but_not_kept(tracer):
    trace = books.record(tracer, "marks").trace
    timeline = decode_json("timeline", trace)
    assert (len(timeline["phases"]), timeline["dropped_marks"]) == (10_000, 2004)
    assert "2,004 further marks" in decode("timeline", trace).stdout


def rows(ledger, section):
    return [(books.line_name(row["location"]), row["events"], row["allocated_bytes"],
             row["freed_bytes"], [books.line_name(frame) for frame in row["overrides"]])
            for row in ledger[section]]


def holdings(trace, *arguments):
    return [(books.line_name(row["location"]), row["live_bytes"], row["allocations"], row["frees"])
            for row in decode_json("ledger", *arguments, trace)["heap"]]


def test_the_ledger_says_whose_blocks_each_line_overrode(known):
    ledger = decode_json("ledger", known)
    assert rows(ledger, "allocations") == [
        ("load", 100, 100_000, 0, []), ("spike", 1, 5_000_000, 0, []), ("wrapper", 1, 11, 0, []),
        ("fresh", 1, 7, 0, [])]
    assert rows(ledger, "reallocations") == [("resize", 10, 30_000, 10_000, ["load"])]
    assert rows(ledger, "deallocations") == [
        ("unload", 55, 0, 65_000, ["load", "resize"]), ("spike", 1, 0, 5_000_000, ["spike"]),
        ("shrink", 1, 0, 1000, ["load"])]
    assert [part["events"] for part in ledger["deallocations"][0]["override_amounts"]] == [50, 5]
    assert holdings(known) == [("load", 39_000, 100, 61), ("resize", 15_000, 10, 5),
                               ("wrapper", 11, 1, 0), ("fresh", 7, 1, 0)]


def test_leak_only_is_the_heap_summary_alone(known):
    whole = decode("ledger", known).stdout
    summary = decode("ledger", "--leak-only", known).stdout
    assert re.findall(r"^[A-Z ]{9,}$|Overrides", whole, re.M)[:3] == [
        "ALLOCATIONS", "REALLOCATIONS", "Overrides"]
    assert "ALLOCATIONS" not in summary
    assert whole.endswith(summary[summary.index("HEAP SUMMARY"):])


def test_the_ledger_takes_moments_wrappers_and_suppressions(known, suppress_load):
    assert holdings(known, "--at", "peak") == [("spike", 5_000_000, 1, 0),
                                               ("load", 100_000, 100, 0)]
    assert holdings(known, "--from", "mark:edit", "--skip-wrapper", "xmalloc") == [
        ("resize", 15_000, 10, 5), ("wrapped", 11, 1, 0), ("fresh", 7, 1, 0)]
    assert decode_json("ledger", *suppress_load, known)["totals"]["suppressed_bytes"] == 39_000


def live_bytes(command, *arguments, **options):
    """What each command says is live in all."""
    document = decode_json(*command, *arguments, status=None, **options)
    return {
        "timeline": lambda: sum(phase["live_bytes"] for phase in document["phases"]),
        "ledger": lambda: document["totals"]["live_bytes"],
        "growth": lambda: sum(site["live_bytes"] for site in document["sites"]),
        "diff": lambda: document["totals"]["change"]["live_bytes"],
        "check": lambda: document["checks"][0]["value"],
    }[command[0]]()


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
class TestEveryAnalysis:
    def test_filters_moments_and_suppressions(self, command, known, suppress_load):
        assert live_bytes(command, known) == books.LIVE
        assert live_bytes(command, "--focus", "^edit$", known) == 15_018
        assert live_bytes(command, "--ignore", "^edit$", known) == 39_000
        assert live_bytes(command, "--to", "mark:edit", known) == 100_000
        assert live_bytes(command, *suppress_load, known) == 15_018

    def test_a_thread(self, command, tracer):
        trace = books.record(tracer, "thread").trace
        assert live_bytes(command, "--thread", "worker", trace) == 4242

    def test_a_killed_process_from_a_pipe(self, command, tracer):
        trace = books.record(tracer, "kill", status=-9).trace
        assert live_bytes(command, "-", input=trace.read_bytes()) == books.LIVE

    def test_samples_are_weighted_as_in_the_report(self, command, tracer):
        trace = books.record(tracer, sample="2K").trace
        estimate = report(trace).totals["live_bytes"]
        assert estimate != books.LIVE
        assert live_bytes(command, trace) == estimate
        assert "estimates" in decode(*command, trace, status=None).stdout

    def test_odd_names_stay_text(self, command, trace, tmp_path):
        program = tmp_path / "odd \033[31m\n'name"
        run(["objcopy", "--redefine-sym", 'odd_function=="f";\033[31m,\n\udcff',
             compile_program("report/odd_names.c", "-w"), program])
        odd = trace([program, "\033]0;title\007"]).trace
        text, document = (decode(*command, *flags, odd, binary=True, status=None).stdout.decode()
                          for flags in ([], ["--json"]))
        assert not re.search(r"[\x00-\x09\x0b-\x1f]", text + document)
        assert r'=odd";\x1b[31m,\x0a\xff.c:1' in text
        assert json.dumps('=odd";\033[31m,\n\ufffd.c')[1:] in json.dumps(json.loads(document))
        assert "</script>" not in document


@pytest.mark.parametrize("sample", [None, "4K"])
def test_a_slow_leak_stands_above_a_larger_cache(tracer, sample):
    server = compile_program(ROOT / "docs/examples/server.c")
    folder = tracer.new_folder()
    trace = folder / "server.hst"

    def growth_once_it_shows():
        result = decode("growth", "--json", trace, status=None)
        growth = json.loads(result.stdout or '{"sites": []}')
        trends = {functions(site)[0]: site["trend"] for site in growth["sites"]}
        settled = {"open_session": "steady", "fill_cache": "levelled", "handle_request": "levelled"}
        return trends == settled and growth

    with tracer.start([server], cwd=folder, output=trace, sample=sample):
        growth = wait_until(growth_once_it_shows, "the leak to show")
    leak, cache = growth["sites"][:2]
    assert (functions(leak)[0], functions(cache)[0]) == ("open_session", "fill_cache")
    assert cache["live_bytes"] > leak["live_bytes"] == sum(leak["bytes_by_age"])
    # The server leaks 1 KiB and then sleeps for at least a millisecond.
    assert 0 < leak["bytes_per_second"] < 1024 * 1000 * (5 if sample else 1.5)
    assert cache["youngest_us"] >= leak["oldest_us"]
