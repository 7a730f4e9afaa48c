"""A folder of traces as one answer."""

import json
import os
import shutil

import pytest

from harness import (DECODER, assert_merged_is_the_sum, compile_program, decode, decode_json,
                     functions, start, wait_until)

MIB = 1 << 20


@pytest.fixture(scope="module")
def workers(module_tracer):
    return module_tracer.run([compile_program("answers/workers.c")], snapshot="exit").folder


def family(trace, seed, **settings):
    traced = trace([compile_program("answers/random_family.c"), seed], **settings)
    wait_until(lambda: decode_json("report", "--merge", "--top", "1", traced.folder)["complete"],
               "the end of the orphans")
    return traced.folder


def test_the_peak_is_of_one_moment_and_shared_blocks_count_once(workers):
    document = decode_json("report", "--merge", workers)
    # The table is still the workers' when the master, having freed it, takes 2 MiB.
    assert document["totals"]["peak_bytes"] == 10000 + (8 + 3 + 2) * MIB
    assert [(row["count"], row["peak_bytes"]) for row in document["programs"]] == \
        [(1, 10000 + 10 * MIB), (3, 3 * MIB)]
    assert [process["parent"] for process in document["processes"]] == [None, 0, 0, 0]
    assert document["totals"]["live_bytes"] == 10000 + (3 + 4) * MIB
    assert document["totals"]["unmatched_frees"] == 0
    assert document["totals"]["peak_rss_bytes"] < 24 * MIB

    points = decode_json("timeline", workers)["points"]
    assert points[-1]["live_bytes"] == 10000 + 4 * MIB


@pytest.mark.parametrize("seed, settings", [(1, {}), (2, {}), (3, {}), (4, {"sample": "2K"})])
def test_the_totals_of_a_random_family_are_the_sum_of_its_parts(trace, seed, settings):
    folder = family(trace, seed, **settings)
    assert len(list(folder.iterdir())) > 2
    assert_merged_is_the_sum(folder)


def test_a_child_inherits_the_same_whether_read_alone_or_with_its_run(trace):
    folder = family(trace, 5)
    for line in decode("report", "--json", folder).stdout.splitlines():
        document = json.loads(line)
        alone = decode_json("report", document["trace"])
        assert document["totals"] == alone["totals"]
        assert sorted(map(str, (document["inherited"] or {}).get("sites", []))) == \
            sorted(map(str, (alone["inherited"] or {}).get("sites", [])))


def test_a_leak_that_workers_inherit_is_one_leak(workers):
    document = decode_json("leaks", "--merge", "--group-by", "function", workers)
    lost = [site for site in document["sites"] if functions(site) == ["lose"]]
    assert [site["blocks"] for site in lost] == [10]
    ranked = decode_json("report", "--merge", "--by", "lost", workers)
    assert ranked["totals"]["lost_bytes"] == sum(p["lost_bytes"] for p in document["processes"])
    decode("check", "--merge", "--max-lost", "9999", workers, status=1)


def test_a_gate_judges_each_process_unless_it_is_told_to_merge(workers):
    decode("check", "--max-peak", "9M", workers)
    decode("check", "--max-peak", "9M", "--merge", workers, status=1)


@pytest.mark.parametrize("words", [
    ["ledger"], ["timeline"], ["growth"], ["events"], ["modules"], ["top"], ["leaks"],
    ["diff", "--from", "peak"], ["report", "--thread", "main", "--from", "10ms", "--threads"],
    ["export", "--format", "massif"], ["export", "--format", "heaptrack"], ["html"]])
def test_every_command_takes_a_folder(workers, words):
    assert decode(*words, workers).stdout


@pytest.mark.parametrize("command", ["map", "retainers", "inspect"])
def test_a_view_of_one_address_space_says_which_it_took(workers, command):
    document = decode_json(command, workers)
    assert not document["process"]["forked"]
    assert "one_process" in [caveat["kind"] for caveat in document["caveats"]]


def test_a_packed_folder_and_a_saved_run_are_the_same_run(workers, tmp_path):
    decode("pack", workers, "-o", tmp_path / "packed")
    decode("report", "--json", "--merge", "--compact", workers, "-o", tmp_path / "saved.json")
    for baseline in (tmp_path / "packed", tmp_path / "saved.json"):
        assert decode_json("diff", baseline, workers)["sites"] == []


def test_one_process_can_be_chosen(workers):
    worker = decode_json("report", "--merge", workers)["processes"][2]
    for name in (worker["pid"], worker["trace"]):
        assert decode_json("report", "--merge", "--process", name, workers)["totals"][
            "allocated_bytes"] == MIB


def test_a_bad_trace_is_left_out_and_a_copy_counts_once(workers, tmp_path):
    folder = shutil.copytree(workers, tmp_path / "run")
    shutil.copy(next(folder.iterdir()), folder / "copy.hst")
    (folder / "bad.hst").write_text("no trace")
    document = decode_json("report", "--merge", folder, status=3)
    assert document["merged"] == 4 and "left_out" in [c["kind"] for c in document["caveats"]]


def test_traces_of_different_sampling_are_weighed_each_by_its_own(trace, tmp_path):
    folder = tmp_path / "both"
    for settings in ({}, {"sample": "2K"}):
        shutil.copytree(family(trace, 1, **settings), folder, dirs_exist_ok=True)
    assert_merged_is_the_sum(folder)


def test_top_takes_in_the_processes_that_start_later(tracer, tmp_path):
    folder = tracer.new_folder()
    os.mkfifo(tmp_path / "go")
    script = f"read line <{tmp_path}/go; {compile_program('answers/workers.c')}; true"
    with tracer.start(["sh", "-c", script], cwd=folder):
        wait_until(lambda: decode("modules", folder, status=None).returncode == 0, "the trace")
        with start([DECODER, "top", "--json", "--interval", "20ms", folder]) as top:
            assert json.loads(top.stdout.readline())["merged"] == 1
            (tmp_path / "go").write_text("\n")
            last = json.loads(top.stdout.read().splitlines()[-1])
    assert last["merged"] >= 5
    assert last["totals"]["allocations"] == \
        decode_json("report", "--merge", folder)["totals"]["allocations"]
