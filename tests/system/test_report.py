"""`report` and `events` on programs whose answers are known."""

import json
import re
import signal

import pytest
from harness import PROGRAMS, compile_program, decode, events, functions, report, run


@pytest.fixture(scope="module")
def known(module_tracer):
    return module_tracer.run([compile_program("report/known.c"), "slowly"]).trace


def text(*arguments, columns=None, **options):
    return decode("report", *arguments, env={"COLUMNS": columns}, **options).stdout


def row(output, name):
    """The first line that has `name` as its function."""
    return next(line for line in output.splitlines() if re.search(rf" {name}  ", line))


def test_sites_hold_what_they_held_at_the_peak_of_the_process(known):
    result = report(known)
    peaks = {name: result.allocated_by(name)["peak_bytes"]
             for name in ("keep", "early", "spike", "main", "recurse")}
    assert peaks == {"keep": 3000, "early": 0, "spike": 1000000, "main": 5, "recurse": 0}
    assert result.totals["peak_bytes"] == 1003005
    assert result.sites[0]["peak_bytes"] == 600000


def test_sites_add_up_to_the_totals(known):
    result = report(known)
    for figure, total in result.allocated_under("main").items():
        in_thread = result.allocated_by("work")[figure]
        assert total + in_thread == result.totals[figure]
    assert result.totals["frees"] == result.totals["allocations"] - result.totals["live_blocks"]
    assert result.totals["unmatched_frees"] == 0
    assert (result["complete"], result["sampled"], result["misuse"]) == (True, False, [])
    assert result["ending"] == {"kind": "exit", "status": 0, "signal": None, "detail": None}
    assert result.warnings == ""


def test_each_figure_of_a_site(known):
    assert report(known).allocated_by("churn") == {
        "allocations": 500, "allocated_bytes": 12000, "peak_bytes": 0, "live_bytes": 0,
        "live_blocks": 0, "temporary": 500}


@pytest.mark.parametrize("metric, first", [
    ("peak", "spike"), ("live", "recurse"), ("allocations", "churn"), ("bytes", "spike"),
    ("temporary", "churn")])
def test_by_and_top_choose_the_sites(known, metric, first):
    result = report(known, "--by", metric, "--top", "1")
    assert [functions(site)[0] for site in result.sites] == [first]
    assert result.totals == report(known).totals
    assert f" {first}  known.c" in text(known, "--by", metric, "--top", "1")


def test_mappings_and_pools_are_beside_the_heap(known):
    result = report(known)
    anonymous = result["mappings"]["anonymous"]
    assert (anonymous["peak_bytes"], anonymous["live_bytes"]) == (4 << 20, 3 << 20)
    assert functions(anonymous["sites"][0])[0] == "map"
    assert result["mappings"]["file"]["sites"] == []
    assert result.totals["mapped_peak_bytes"] == 4 << 20
    assert (result["pools"]["peak_bytes"], result["pools"]["live_bytes"]) == (300, 200)
    assert functions(result["pools"]["sites"][0])[0] == "pool"
    assert "4.00 MiB" in row(text(known), "map")


def test_text_leads_with_the_answer_and_merges_a_functions_stacks(known):
    output = text(known)
    assert re.match(r".*known slowly\nProcess \d+ exited with status 0 after .*\n\n"
                    r"  peak heap +979 KiB  in 6 blocks", output)
    assert row(output, "spike").split() == ["977", "KiB", ">99%", "2", "spike", "known.c"]
    assert "(40 recursive frames)" in output
    assert "\033" not in output


@pytest.mark.parametrize("columns", [60, 80])
def test_text_fits_the_terminal(known, columns):
    for extra in ([], ["--tree", "top-down", "--histograms", "--reallocs"]):
        assert max(map(len, text(known, *extra, columns=columns).splitlines())) <= columns


def test_a_cut_stack_is_marked(trace):
    traced = trace([compile_program("report/known.c")], depth=4)
    assert traced.report().site("recurse")["cut"] == "depth"
    assert "[cut at the depth limit]" in text(traced.trace)


def test_common_wrappers_are_skipped_in_text_only(known):
    assert report(known).site("xmalloc")["live_bytes"] == 70
    live = ["--by", "live", "--top", "0"]
    assert row(text(known, *live), "wrapped").endswith("via xmalloc")
    assert "70 B" in row(text(known, *live, "--no-skip-common-wrappers"), "xmalloc")

    skipped = report(known, "--skip-wrapper", "from_*", "--skip-wrapper", "xmalloc")
    assert skipped.allocated_by("wrapped")["live_bytes"] == 100


def test_templates_are_shortened_and_containers_charged_to_their_user(trace):
    traced = trace([compile_program("report/misuse.cpp")])
    output = text(traced.trace)
    assert "19.6 KiB" in row(output, "shop::Index::add")
    assert "basic_string<" not in output
    assert "basic_string<" in text(traced.trace, "--full-names")

    pool = "C++ emergency pool for exceptions"
    assert [site["runtime"] for site in traced.report().sites if site["live_bytes"]] == [pool]
    assert f"[runtime] {pool}" in output
    assert "all of it is the runtime's own" in output


@pytest.mark.parametrize("moment", ["peak", "mark:top"])
def test_at_gives_the_heap_of_that_moment(known, moment):
    result = report(known, "--at", moment)
    assert result.totals["live_bytes"] == 1003005
    assert result.sites_of("churn") == []
    assert result["complete"]


def test_a_time_falls_between_events(known):
    marks = {event["name"]: event["time_us"] for event in events(known) if event["kind"] == "mark"}
    assert marks["calm"] - marks["top"] > 40000
    assert report(known, "--at", f"{marks['calm'] - 1}us").totals["live_bytes"] == 3005
    assert "ends before 2h" in report(known, "--at", "2h").warnings


def test_from_counts_only_what_is_allocated_afterwards(known):
    result = report(known, "--from", "mark:calm")
    assert result.sites_of("keep") == result.sites_of("main") == []
    assert result.totals["live_bytes"] == report(known).totals["live_bytes"] - 3000
    assert result.totals["peak_bytes"] == 65536
    assert (result.totals["unmatched_frees"], result.totals["mapped_peak_bytes"]) == (0, 0)


def test_a_moment_is_found_in_a_pipe_too(known):
    piped = report("-", "--at", "peak", input=known.read_bytes())
    assert piped.sites == report(known, "--at", "peak").sites


@pytest.mark.parametrize("arguments, message", [
    (["--at", "mark:nope"], "Its marks are 'top', 'calm'."),
    (["--from", "mark:calm", "--to", "peak"], "the range is backwards"),
    (["--at", "soon"], "bad value 'soon' for --at"),
    (["--at", "peak", "--to", "end"], "Give only one"),
    (["--focus", "("], "not a regular expression")])
def test_a_bad_moment_or_filter_is_wrong_usage(known, arguments, message):
    assert message in decode("report", known, *arguments, status=2).stderr


def test_focus_and_ignore_split_the_heap(known):
    focused = report(known, "--focus", "^(keep|wrapped)$")
    ignored = report(known, "--ignore", "^(keep|wrapped)$")
    assert (focused.totals["live_bytes"], focused.totals["peak_bytes"]) == (3100, 3000)
    for figure in ("allocations", "frees", "peak_bytes", "live_bytes"):
        assert focused.totals[figure] + ignored.totals[figure] == report(known).totals[figure]


def test_a_thread_is_known_by_its_last_name_or_its_tid(known):
    worker = next(t for t in report(known, "--threads")["threads"] if t["name"] == "worker")
    assert (worker["allocations"], worker["live_bytes"]) == (2, 33)
    for name in ("worker", "work*", str(worker["tid"])):
        assert report(known, "--thread", name).totals["allocated_bytes"] == 33
    assert report(known, "--thread", "main").sites_of("work") == []
    assert "no thread" in report(known, "--thread", "idler").warnings


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"),
                                               ("utf-16", "\r\n")])
def test_suppressions_reduce_what_is_live(known, tmp_path, encoding, newline):
    path = tmp_path / "lsan.supp"
    lines = ["leak:^keep$", "", "# Known.", "  Leak: wrap*d ", "leak:never_called"]
    path.write_bytes(newline.join(lines).encode(encoding))

    result = report(known, "--suppressions", path)
    assert (result.totals["suppressed_bytes"], result.totals["suppressed_blocks"]) == (3100, 5)
    assert result.totals["live_bytes"] == report(known).totals["live_bytes"] - 3100
    assert result.totals["frees"] == report(known).totals["frees"]
    assert f"1 suppression unused\n  {path}:5: leak:never_called\n" in result.warnings
    assert re.search(r"suppressed +3.03 KiB", text(known, "--suppressions", path))


def test_a_malformed_suppression_is_named_by_its_line(known, tmp_path):
    path = tmp_path / "lsan.supp"
    path.write_text("leak:keep\n\nleek:churn\n")
    assert "line 3 of" in decode("report", known, "--suppressions", path, status=3).stderr


def test_call_trees_run_both_ways(known):
    def rows(direction):
        tree = report(known, "--tree", direction, "--by", "live", "--threshold", "10")["tree"]
        return [(node["depth"], node["frame"]["function"], node["value"]) for node in tree]

    assert rows("top-down")[1:] == [(1, "recurse", 7000), (1, "keep", 3000)]
    assert rows("bottom-up") == [(0, "recurse", 7000), (1, "main", 7000), (0, "keep", 3000),
                                 (1, "main", 3000)]


def test_histograms_count_each_block_once(known):
    histograms = report(known, "--histograms", "--focus", "^(churn|keep)$")["histograms"]
    assert histograms["sizes"] == [{"up_to_bytes": 32, "blocks": 500, "bytes": 12000},
                                   {"up_to_bytes": 1024, "blocks": 3, "bytes": 3000}]
    assert sum(bucket["blocks"] for bucket in histograms["lifetimes"]) == 500

    straddling = report(known, "--histograms", "--to", "end", "--ignore",
                        "^(early|spike|churn|creep|doubles)$")["histograms"]
    assert any(b["bytes"] == 5 and b["under_us"] >= 100000 for b in straddling["lifetimes"])


def test_small_steps_are_found_and_doubling_is_not(known):
    (chain,) = report(known, "--reallocs")["realloc_chains"]
    assert functions(chain)[0] == "creep"
    assert (chain["steps"], chain["grown_bytes"], chain["largest_bytes"]) == (20, 200, 1200)
    assert chain["carried_bytes"] == sum(range(1000, 1200, 10))


def test_a_mismatched_release_and_a_failure_are_shown(trace):
    traced = trace([compile_program("report/misuse.cpp", "-w"), "mismatch"])
    mismatch, failed = traced.report()["misuse"]
    assert (mismatch["count"], mismatch["allocated_with"], mismatch["released_with"]) == (
        3, "new", "free")
    assert mismatch["caller"]["function"].startswith("release_once")
    assert (failed["kind"], failed["size"]) == ("failed", 2**63 - 1)
    assert "from new was released by free: 3 times" in text(traced.trace)


def test_a_double_free_is_shown_and_is_the_last_event(trace):
    traced = trace([compile_program("report/misuse.cpp"), "twice"], status=-signal.SIGABRT)
    (misuse,) = traced.report()["misuse"]
    assert (misuse["kind"], misuse["size"], functions(misuse)[0]) == ("double_free", 48, "main")
    assert misuse["first_caller"]["function"].startswith("release_once")
    assert misuse["caller"]["function"].startswith("release_again")
    assert "was killed or crashed" in text(traced.trace)

    last = events(traced.trace, "--last", "3", "--focus", "main|release")
    assert [event["kind"] for event in last] == ["allocate", "free", "unmatched_free"]
    assert len({event["address"] for event in last}) == 1


def test_a_pause_is_owned_up_to_and_raises_no_alarm(trace):
    traced = trace([compile_program("report/partial.c"), "pause"])
    result = traced.report()
    assert result["paused"]
    assert (result.totals["unmatched_frees"], result["misuse"]) == (None, [])
    assert "Recording was paused" in text(traced.trace)


def test_sampled_figures_are_estimates_with_margins(trace):
    traced = trace([compile_program("report/partial.c")], sample="4K")
    totals = traced.report().totals
    # About 2,400 samples give 4%, and three margins are six standard deviations.
    assert 0.03 < totals["margins"]["live_bytes"] / 10**7 < 0.05
    assert abs(totals["live_bytes"] - 10**7) < 3 * totals["margins"]["live_bytes"]
    assert (totals["temporary"], totals["unmatched_frees"]) == (None, None)
    assert re.search(r"(?s)estimates.*peak heap .*\+/-\d", text(traced.trace))


def test_a_folder_is_a_tree_of_processes_heaviest_first(trace):
    traced = trace([compile_program("report/family.c")])
    output = text(traced.folder)
    size = r"[\d.]+ \w+"
    rows = re.findall(rf"(?m)^ +({size}) +\S+ +({size}) +{size} +\d+  ( *)(.*)family", output)
    assert rows == [("41.0 KiB", "41.0 KiB", "", ""), ("0 B", "300 B", "  ", "2 x fork: "),
                    ("879 KiB", "879 KiB", "    ", "exec: ")]
    assert "exited with status 7" in output
    assert re.search(r"peak heap +920 KiB", output)

    documents = list(map(json.loads, decode("report", "--json", traced.folder).stdout.splitlines()))
    assert len(documents) == 4
    child = next(d for d in documents if d["ending"]["status"] == 7)
    assert (child["totals"]["live_bytes"], child["totals"]["unmatched_frees"]) == (300, 0)
    assert (child["inherited"]["bytes"], child["inherited"]["live_bytes"]) == (42000, 40000)
    assert "bequeath" in text(child["trace"])


def test_a_heap_that_cannot_be_seen_is_no_clean_result(trace):
    program = compile_program("report/family.c", PROGRAMS / "library/bump_allocator.c")
    traced = trace([program, "heavy"], patch=0)
    assert traced.report()["blind_spots"] == ["own_malloc"]
    assert "defines its own malloc" in traced.report().warnings
    assert "Not seen:" in text(traced.trace)


def test_events_tell_the_story_in_order(known):
    story = events(known, "--focus", "^spike$", "--to", "mark:calm")
    assert [(event["kind"], event.get("function"), event.get("size")) for event in story] == [
        ("allocate", "malloc", 600000), ("allocate", "calloc", 400000), ("mark", None, None),
        ("free", "free", 600000), ("free", "free", 400000), ("mark", None, None)]
    assert functions(story[0])[:2] == ["spike", "main"]
    assert story[3]["caller"]["function"] == "spike"

    everything = events(known, "--no-stacks")
    assert events(known, "--no-stacks", "--last", "7") == everything[-7:]
    assert len(decode("events", known).stdout.splitlines()) == len(everything)
    assert events(known, "--from", "mark:calm", "--focus", "^main$")[0]["size"] == 5


def test_odd_names_stay_text(trace, tmp_path):
    program = tmp_path / "odd \033[31m\n'name"
    function = b'="f";\033[31m,\n\xff'
    run(["objcopy", "--redefine-sym", "odd_function=" + function.decode(errors="surrogateescape"),
         compile_program("report/odd_names.c", "-w"), program])
    traced = trace([program, "\033]0;title\007", "$(true)"])

    for command in (["report"], ["report", "--threads", "--tree", "top-down"], ["events"],
                    ["report", traced.trace], ["report", "--json"], ["events", "--json"]):
        output = decode(*command, traced.trace, binary=True).stdout.decode("utf-8")
        assert not re.search(r"[\x00-\x09\x0b-\x1f]", output)
    assert r'=odd";\x1b[31m,\x0a\xff.c:1' in text(traced.trace)
    assert traced.report().sites[0]["stack"][0]["file"].endswith('=odd";\033[31m,\n\ufffd.c')
    assert [event["name"] for event in events(traced.trace) if event["kind"] == "mark"] == [
        '="a";\033[31m,\n</script>\ufffd']
