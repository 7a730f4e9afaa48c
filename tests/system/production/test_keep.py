"""`heapscribe run --keep`. The oracle is an unbounded trace of the same seeded run."""

import contextlib
import json
import os
import random
import re
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from harness import (DECODER, compile_program, decode, decode_json, events, functions, report, run,
                     start, wait_until)
from harness.commands import COMMANDS, command_line

from .support import Puppet, program
from .test_serve import serving

MIB = 1 << 20
STEPS = 700_000
FIGURES = ("allocations", "allocated_bytes", "live_bytes", "live_blocks", "temporary")


def on_one_processor():
    """The keeper then gets as much time as the program, however busy the machine is."""
    os.sched_setaffinity(0, [random.choice(list(os.sched_getaffinity(0)))])


def recording(path, *words, keep="2M"):
    return [DECODER, "run", "--keep", keep, "-o", path, *words]


def record(path, *words, keep="2M", **options):
    return run(recording(path, *words, keep=keep), cwd=path.parent, preexec_fn=on_one_processor,
               **options)


def has_dropped(document):
    return "dropped_events" in [caveat["kind"] for caveat in document["caveats"]]


def by_stack(sites, figures=None):
    return {tuple(frame["offset"] for frame in site["stack"]):
            {name: site[name] for name in figures or site.keys() - {"stack"}} for site in sites}


def keepers_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == folder and \
                    (process / "comm").read_text() == "heapscribe-keep\n":
                found.append(int(process.name))
    return found


def room_taken(path):
    status = path.stat()
    return max(status.st_size, status.st_blocks * 512)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A bounded trace and an unbounded one."""
    folder = tmp_path_factory.mktemp("pair")
    for name, keep in [("kept.hst", "2M"), ("whole.hst", "all")]:
        record(folder / name, "--snapshot", "exit", "--free-depth", 1, program("seeded.c"), 1,
               STEPS + 150_000, 1, 3000, keep=keep)
    return folder / "kept.hst", folder / "whole.hst"


@pytest.mark.library
def test_the_trace_stays_within_its_size(pair):
    kept, whole = pair
    assert room_taken(kept) <= 2.5 * MIB < room_taken(whole) / 1.5
    assert not keepers_in(kept.parent)


@pytest.mark.parametrize("flags", [[], ["--threads"], ["--focus", "by_calloc"]],
                         ids=["from the newest checkpoint", "from the oldest", "filtered"])
def test_every_figure_is_that_of_the_whole_run(pair, flags):
    kept, whole = (report(path, *flags) for path in pair)
    assert has_dropped(kept) and not has_dropped(whole) and kept["complete"]
    assert by_stack(kept.sites) == by_stack(whole.sites)
    assert by_stack(kept["pools"]["sites"]) == by_stack(whole["pools"]["sites"])
    assert by_stack(kept["mappings"]["anonymous"]["sites"]) == by_stack(
        whole["mappings"]["anonymous"]["sites"])
    varying = {"peak_time_us", "peak_rss_bytes", "own_peak_bytes" if "--focus" in flags else None}
    assert {name: kept.totals[name] for name in kept.totals.keys() - varying} == {
        name: whole.totals[name] for name in whole.totals.keys() - varying}


@pytest.mark.parametrize("flags, threads, steps", [
    (["--free-depth", "4"], 3, STEPS // 3),
    pytest.param(["--sample", "64", "--seed", "1"], 1, STEPS, marks=pytest.mark.slow),
    pytest.param([], 12, STEPS, marks=pytest.mark.slow)],
    ids=["threads", "sampled", "many threads"])
def test_totals_by_stack_are_exact(tmp_path, flags, threads, steps):
    reports = []
    for keep in ("2M", "all"):
        record(tmp_path / "t.hst", *flags, program("seeded.c"), 2, steps, threads, 500, keep=keep)
        reports.append(report(tmp_path / "t.hst"))
    kept, whole = reports
    figures = FIGURES if threads > 1 else None
    assert has_dropped(kept) and not kept["misuse"]
    assert by_stack(kept.sites_under("replace"), figures) == by_stack(whole.sites_under("replace"),
                                                                      figures)


def test_the_latest_events_are_kept_one_by_one(pair):
    def calls(path):
        return [(event["kind"], event.get("size"), event.get("name"))
                for event in events(path, "--no-stacks", "--last", 5000) if event["kind"] != "rss"]
    assert calls(pair[0])[-4000:] == calls(pair[1])[-4000:]

    with start([DECODER, "events", "--json", pair[0]]) as listing:
        first = json.loads(listing.stdout.readline())
    dropped = re.search(r"The first ([\d,]+) events", first["caveats"][0]["text"])[1]
    # The notes of a survey have numbers too, but are not listed.
    assert 0 < first["event"] - int(dropped.replace(",", "")) < 100
    assert events(pair[0], "--last", 1)[0]["event"] - first["event"] > 100_000


def test_the_timeline_covers_the_whole_run(pair):
    kept, whole = (decode_json("timeline", path) for path in pair)
    assert kept["points"][0]["time_us"] == 0
    for figure, combine in [("heap_bytes", max), ("allocations", sum), ("mapped_bytes", max)]:
        assert combine(point[figure] for point in kept["points"]) == combine(
            point[figure] for point in whole["points"])
    highest = max(kept["points"], key=lambda point: point["heap_bytes"])
    assert highest["time_us"] <= report(pair[0]).totals["peak_time_us"] < kept["duration_us"] / 4


def test_a_snapshot_and_the_map_know_the_old_blocks(pair):
    kept, whole = (decode_json("leaks", path)["totals"] for path in pair)
    assert kept == whole
    kept, whole = (decode_json("map", path) for path in pair)
    assert kept["live_bytes"] == whole["live_bytes"]
    assert {area["kind"] for area in kept["areas"]} == {area["kind"] for area in whole["areas"]}


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "diff"])
def test_every_command_opens_it(pair, tmp_path, name):
    result = run(command_line(name, pair[0]), cwd=tmp_path)
    assert "warning" not in result.stderr


@pytest.mark.parametrize("words", [["--at", "peak"], ["--from", "mark:early"], ["--to", "0.001s"],
                                   ["--at", "start"], ["--thread", "seeded"], ["--at", "event:5"],
                                   ["--from", "mark:early#1"]])
def test_a_question_about_events_that_are_gone_is_refused(pair, words):
    message = decode("report", *words, pair[0], status=2).stderr
    first_kept = re.search(r"(?:before|--from) (\d+\.\d+s)", message)[1]
    if words[0] == "--thread":
        assert report(pair[0], *words, "--from", first_kept).totals["allocations"] > 0


def test_it_can_be_packed_and_piped(pair, tmp_path):
    expected = report(pair[0])
    for flags in ([], ["--slim"]):
        decode("pack", *flags, pair[0], "-o", tmp_path / "packed.hst")
        packed = report(tmp_path / "packed.hst")
        assert has_dropped(packed) and packed.totals == expected.totals
        assert by_stack(packed.sites) == by_stack(expected.sites)
    compressed = run(["zstd", "-1", "-c", pair[0]], binary=True).stdout
    assert report("-", "--to", "mark:late", input=compressed).totals == report(
        pair[0], "--to", "mark:late").totals


@pytest.mark.slow
def test_it_is_a_flight_recorder_for_use_after_free(tmp_path):
    path = tmp_path / "t.hst"
    result = record(path, "--free-depth", 8, program("dangling.cpp"), 1_500_000, keep="1M",
                    status=-signal.SIGSEGV)
    answer = decode_json("address", path, result.stdout)
    block = answer["blocks"][0]
    assert has_dropped(answer) and answer["ending"]["signal"] == signal.SIGSEGV
    assert "on_timeout" in functions(block["freed"])
    assert "open_session" in functions(block["allocated"])
    assert block["allocated"]["tid"] == answer["process"]["pid"]
    assert block["allocated"]["time_us"] < block["freed"]["time_us"] / 4


@contextlib.contextmanager
def kept_puppet(folder, *flags):
    with start(recording(folder / "t.hst", *flags, program("puppet.c"), keep="1M"), cwd=folder,
               stdin=subprocess.PIPE, preexec_fn=on_one_processor) as process:
        yield Puppet(process, folder)


def test_it_is_read_steered_and_served_while_it_is_written(tmp_path):
    with kept_puppet(tmp_path) as puppet:
        puppet.do("keep 10 1000")
        with serving(puppet.trace) as server:
            for _ in range(4):
                puppet.do("churn 300000", "keep 1 1000")
                assert server.value("live_bytes") == puppet.report().totals["live_bytes"]
            assert server.value("allocations_total") == 1_200_014
            assert server.value("running") == 1
        decode("ctl", puppet.trace, "mark", "now")
        puppet.do("churn 10", "keep 1 7")
        wait_until(lambda: puppet.do("churn 1") or "mark" in decode(
            "events", "--last", 99, puppet.trace).stdout, "the mark")
        assert has_dropped(puppet.report())
        assert decode_json("top", "-n", 1, puppet.trace)["totals"]["live_bytes"] == 14007


def test_a_trace_stays_partial_when_the_bypass_is_dropped(tmp_path):
    record(tmp_path / "t.hst", "--no-follow", compile_program("attach/spare_allocator.c"), 1,
           3_000_000, keep="1M")
    document = decode_json("report", tmp_path / "t.hst")
    assert has_dropped(document) and document["blind_spots"] == ["partial"]


@pytest.mark.slow
def test_the_program_does_not_wait_for_a_keeper_that_is_stopped(tmp_path):
    with kept_puppet(tmp_path) as puppet:
        [keeper] = wait_until(lambda: keepers_in(tmp_path), "the keeper")
        os.kill(keeper, signal.SIGSTOP)
        try:
            puppet.do("churn 1500000")
            assert room_taken(puppet.trace) > 2 * MIB
        finally:
            os.kill(keeper, signal.SIGCONT)
        # Each step is small enough that a sanitized keeper gains on the program too.
        wait_until(lambda: puppet.do("churn 5000") or
                   puppet.trace.stat().st_blocks * 512 <= 1.25 * MIB, "the room to be given back")
        assert puppet.finish().count("has passed 1.00 MiB") == 1
    assert puppet.report().allocated_by("churn")["allocations"] > 1_500_000


def test_a_reader_that_is_overtaken_starts_afresh(tmp_path):
    with kept_puppet(tmp_path) as puppet:
        puppet.do("keep 1 1000")
        with serving(puppet.trace) as server, start(
                [DECODER, "top", "--json", "--interval", "50ms", puppet.trace]) as top:
            assert server.value("live_bytes") == 1000 and top.stdout.readline()
            for reader in (server.process, top):
                reader.send_signal(signal.SIGSTOP)
            puppet.do("keep 1 234", "churn 1000000")
            wait_until(lambda: has_dropped(puppet.report()), "the keeper")
            for reader in (server.process, top):
                reader.send_signal(signal.SIGCONT)
            assert [server.value(name) for name in ("live_bytes", "running", "behind")] == [
                1234, 1, 0]
            puppet.finish()
            frames, warnings = top.communicate()
    last = json.loads(frames.splitlines()[-1])
    assert last["complete"] and last["totals"]["allocations"] == 1_000_002 and not warnings


@pytest.mark.slow
def test_the_keeper_outlasts_a_sigterm_to_the_whole_service(tmp_path):
    with kept_puppet(tmp_path) as puppet:
        puppet.do("churn 1")
        os.kill(*wait_until(lambda: keepers_in(tmp_path), "the keeper"), signal.SIGTERM)
        puppet.do("churn 800000")
        assert "killed" not in puppet.finish()
    assert has_dropped(puppet.report())


def test_max_size_is_the_limit_if_the_keeper_is_killed(tmp_path):
    with kept_puppet(tmp_path, "--max-size", "2M") as puppet:
        os.kill(*wait_until(lambda: keepers_in(tmp_path), "the keeper"), signal.SIGKILL)
        puppet.do("churn 1000000")
        assert "has been killed" in puppet.finish()
    assert room_taken(puppet.trace) <= 2 * MIB + 16384
    assert puppet.report()["ending"]["kind"] == "stopped"


@pytest.mark.slow
def test_a_heap_that_outgrows_the_size_is_said_once_and_loses_nothing(tmp_path):
    result = record(tmp_path / "t.hst", program("seeded.c"), 3, 2 * STEPS, 1, 2_000_000, keep="1M")
    assert result.stderr.count("has outgrown 1.00 MiB") == 1
    kept = report(tmp_path / "t.hst")
    record(tmp_path / "t.hst", program("seeded.c"), 3, 2 * STEPS, 1, 2_000_000, keep="all")
    assert has_dropped(kept) and by_stack(kept.sites) == by_stack(report(tmp_path / "t.hst").sites)


@pytest.mark.slow
def test_a_daemon_and_its_worker_stay_bounded_after_the_command_has_returned(tmp_path):
    os.mkfifo(tmp_path / "go")
    record(tmp_path / "t.hst", program("aging.c"), "daemon", keep="1M", stdout=subprocess.DEVNULL)
    (tmp_path / "go").write_text("go")
    wait_until(lambda: not keepers_in(tmp_path), "the keeper to end")
    reports = [report(path) for path in tmp_path.glob("*.hst")]
    [daemon] = [found for found in reports if found.sites_of("churn")]
    [worker] = [found for found in reports if found.sites_of("serve_one")]
    assert has_dropped(daemon) and daemon["complete"]
    assert worker["inherited"]["sites"][0]["stack"][0]["function"] == "configure"
    assert worker["inherited"]["live_bytes"] >= 100_000 and not worker.warnings


def test_merged_traces_have_the_totals_of_the_whole_run(tmp_path):
    for keep in ("1M", "all"):
        run(recording(f"{tmp_path}/{keep}/", program("aging.c"), "prefork", keep=keep),
            preexec_fn=on_one_processor)
    kept, whole = (report(tmp_path / keep, "--merge") for keep in ("1M", "all"))
    assert has_dropped(kept) and by_stack(kept.sites, FIGURES) == by_stack(whole.sites, FIGURES)
    assert [kept.totals[name] for name in FIGURES] == [whole.totals[name] for name in FIGURES]
    assert "1,000,001" in decode("report", tmp_path / "1M").stdout
    parent = report(tmp_path / "1M", "--merge", "--process", kept["process"]["pid"])
    assert parent.totals["allocations"] == 1_000_001
    decode("html", tmp_path / "1M")
    decode("report", "--at", "0.001s", tmp_path / "1M", status=2)
    decode("check", "--merge", "--max-peak", "1G", tmp_path / "1M", status=1)

    # A child knows what it inherited, or says that it does not.
    for line in decode("report", "--json", tmp_path / "1M").stdout.splitlines():
        found = json.loads(line)
        if found["process"]["forked"] and "not known" not in str(found["caveats"]):
            assert (found["inherited"]["bytes"], found["inherited"]["live_bytes"]) == (100_000, 0)


@pytest.mark.slow
def test_growth_tells_a_leak_from_a_cache_whose_old_entries_are_gone(tmp_path):
    record(tmp_path / "t.hst", program("aging.c"), "leak_beside_cache", keep="1M")
    answer = decode_json("growth", tmp_path / "t.hst")
    trends = {[*functions(site), None][0]: site["trend"] for site in answer["sites"]}
    assert trends["leak_a_page"] == "steady" and None not in trends
    assert has_dropped(answer) and trends["leak"] == "steady" and trends["cache"] == "levelled"


@pytest.mark.slow
def test_threads_that_have_ended_take_no_room(tmp_path):
    result = record(tmp_path / "t.hst", program("aging.c"), "many_threads", keep="1M")
    assert "outgrown" not in result.stderr
    assert report(tmp_path / "t.hst").allocated_by("churn")["allocations"] == 60_000 * 50


def test_a_misuse_is_not_skipped_for_speed(tmp_path):
    record(tmp_path / "t.hst", program("aging.c"), "fails_early", keep="4M")
    found = report(tmp_path / "t.hst")
    assert not has_dropped(found) and [misuse["kind"] for misuse in found["misuse"]] == ["failed"]


def test_a_misuse_that_is_dropped_does_not_pass_for_none(pair, tmp_path):
    record(tmp_path / "t.hst", program("aging.c"), "fails_early", keep="1M")
    found = report(tmp_path / "t.hst")
    assert found.totals["failed"] == 1 and "that failed" in found["caveats"][0]["text"]
    verdict = decode_json("check", "--max-misuse", 0, tmp_path / "t.hst", status=1)
    assert verdict["checks"][0]["verdict"] == "undecided"
    assert "--keep has dropped" in verdict["problems"][0]
    assert decode_json("check", "--max-misuse", 0, pair[0])["passed"]


def test_leak_verdicts_know_old_threads_and_mappings(tmp_path):
    record(tmp_path / "t.hst", "--snapshot", "exit", program("aging.c"), "leaks_early", keep="1M",
           status=-signal.SIGTERM)
    answer = decode_json("leaks", tmp_path / "t.hst", status=None)
    assert has_dropped(answer) and answer["totals"]["definitely_lost"]["bytes"] == 100
    assert (answer["lost_mappings"]["count"], answer["lost_mappings"]["bytes"]) == (1, MIB)
    [thread] = answer["unjoined_threads"]["sites"]
    assert "leak_each_kind" in functions(thread)
    assert report(tmp_path / "t.hst")["ending"]["signal"] == signal.SIGTERM


@pytest.mark.slow
def test_a_snapshot_that_is_gone_is_said_to_be(tmp_path):
    with kept_puppet(tmp_path) as puppet:
        puppet.do("keep 1 5")
        decode("ctl", puppet.trace, "snapshot")
        puppet.do("churn 1")
        decode("retainers", puppet.trace)
        puppet.do("churn 1000000")
        puppet.finish()
    assert "events that it has kept" in decode("retainers", puppet.trace, status=3).stderr


def journalled(folder):
    return {address: size for address, size in struct.iter_unpack(
        "QQ", (folder / "journal").read_bytes()) if address}


def assert_holds_every_block(folder, threads):
    """A thread may have been given one more block than its journal says."""
    given, found = journalled(folder), report(folder / "t.hst")
    assert found["ending"]["kind"] in ("signal", "unknown", "exit"), found.warnings
    assert found.totals["unmatched_frees"] == 0
    live = found.allocated_under("replace")
    assert 0 <= live["live_blocks"] - len(given) <= threads
    assert 0 <= live["live_bytes"] - sum(given.values()) <= threads * 5000
    for address in [*given][-2:]:
        block = decode_json("address", "--top", 1, folder / "t.hst", hex(address))["blocks"][0]
        assert (block["size"], block["freed"]) == (given[address], None)
    return found


def kill_at_random(folder, seed):
    dice = random.Random(seed)
    threads = dice.choice([1, 3])
    command = recording("t.hst", program("seeded.c"), seed, 0, threads, 2000, "journal", keep="1M")
    with start(command, cwd=folder) as process:
        wait_until(lambda: (folder / "journal").exists() and journalled(folder), "a block")
        victims = [process.pid, *wait_until(lambda: keepers_in(folder), "the keeper")]
        victims = dice.sample(victims, dice.randrange(3))
        victims.append(int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()))
        dice.shuffle(victims)
        handles = [os.pidfd_open(pid) for pid in victims]
        for handle in handles:
            time.sleep(dice.uniform(0, 0.5 / len(victims)))
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            os.close(handle)
        process.communicate()
    wait_until(lambda: not keepers_in(folder), "the keeper to end")
    return has_dropped(assert_holds_every_block(folder, threads))


@pytest.mark.parametrize("count", [3, pytest.param(200, marks=pytest.mark.slow)])
def test_a_kill_of_any_process_at_any_moment_loses_nothing(tmp_path, count):
    dropped = 0
    for seed in range(count):
        (tmp_path / str(seed)).mkdir()
        dropped += kill_at_random(tmp_path / str(seed), seed)
        (tmp_path / str(seed) / "t.hst").unlink()
    assert dropped >= count // 10


def on_small_disk(folder, size, script):
    """`script` runs with a file system of that size at disk/, whose trace is then copied out."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if run([*unshare, "true"], status=None).returncode != 0:
        pytest.skip("this kernel lets us mount no file system")
    return run([*unshare, "sh", "-ec", f"mkdir disk; mount -t tmpfs -o size={size} none disk; "
                f"{script}; cp disk/t.hst ."], cwd=folder, preexec_fn=on_one_processor,
               env={"RUN": f"{DECODER} run -o disk/t.hst", "SEEDED": program("seeded.c")})


@pytest.mark.library
@pytest.mark.slow
def test_a_disk_that_fills_up_later_loses_nothing(tmp_path):
    """The pauses let the keeper keep up on a busy machine, where the file could not grow."""
    result = on_small_disk(tmp_path, "16m", f"""
        PAUSE_US=5000 $RUN --keep 4M $SEEDED 4 {2 * STEPS} 1 2000 journal &
        until [ -e disk/t.hst ] && [ $(stat -c %b disk/t.hst) -ge 8192 ]; do sleep 0.01; done
        cat /dev/zero > disk/filler || wait $!""")
    assert "No space left" in result.stderr and "stopped" not in result.stderr
    assert has_dropped(assert_holds_every_block(tmp_path, 0))


@pytest.mark.library
@pytest.mark.slow
def test_a_disk_that_is_smaller_than_the_size_loses_nothing(tmp_path):
    result = on_small_disk(tmp_path, "4m", f"$RUN --keep 16M $SEEDED 4 {2 * STEPS} 1 2000 journal")
    assert "is kept within" in result.stderr
    assert has_dropped(assert_holds_every_block(tmp_path, 0))


def test_a_disk_with_no_room_at_all_stops_the_trace_and_not_the_program(tmp_path):
    result = on_small_disk(tmp_path, "400k", f"$RUN --keep 2M $SEEDED 4 {STEPS // 4} 1 2000")
    found = report(tmp_path / "t.hst")
    assert "No space left" in result.stderr and found["ending"]["kind"] == "stopped"
    assert found.totals["allocations"] > 1000 and found.totals["unmatched_frees"] == 0


@pytest.mark.parametrize("count", [12, pytest.param(300, marks=pytest.mark.slow)])
def test_damage_is_reported_or_harmless(pair, tmp_path, count):
    original, expected, dice = pair[0].read_bytes(), report(pair[0]).totals, random.Random(1)
    for number in range(count):
        damaged = bytearray(original)
        place = dice.randrange(8192 if number % 3 else len(damaged))
        if number % 4:
            damaged[place] ^= 1 << dice.randrange(8)
        else:
            del damaged[dice.randrange(len(damaged)):]
        (tmp_path / "t.hst").write_bytes(damaged)
        result = decode("report", "--json", tmp_path / "t.hst", status=None)
        assert result.returncode in (0, 3)
        assert result.stderr or json.loads(result.stdout)["totals"] == expected, place


def test_bad_settings_are_refused(tmp_path):
    true = compile_program("library/steady.c")
    assert "at least 1M" in decode("run", "--keep", "64K", true, status=2).stderr
    assert "must go to one" in decode("run", "--keep", "1M", "-o", "null", true, status=2).stderr


def test_the_library_alone_says_that_it_bounds_nothing(trace):
    traced = trace([program("seeded.c"), 1, 100, 1, 20], env={"HEAPSCRIBE_KEEP": "1M"})
    assert "heapscribe run" in traced.stderr and traced.report()["complete"]
