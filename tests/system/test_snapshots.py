"""Snapshots under the real library: leaks, retainers and images."""

import json
import os
import re
import shutil
import signal
import struct
import subprocess
from xml.etree import ElementTree

import pytest

from harness import (LIBRARY, PROGRAMS, ROOT, compile_program, decode, decode_json, functions, run,
                     wait_until)
from harness.target import IS_EMULATED

KINDS = ("definitely_lost", "indirectly_lost", "possibly_lost", "reachable")
NONE = (0, 0)

# Bytes and blocks of each kind, among those that the program's make() allocates.
CASES = {
    "nothing": (NONE, NONE, NONE, NONE),
    "simple": ((200, 1), NONE, NONE, (100, 1)),
    "list": ((32, 1), (31968, 999), NONE, NONE),
    "cycle": ((112, 2), (96, 2), NONE, NONE),
    "entered_cycle": ((128, 2), (64, 1), NONE, NONE),
    "shared": ((144, 3), (100, 1), NONE, (300, 1)),
    "interior": ((48, 1), (400, 1), (300, 2), (332, 2)),
    "past_the_end": ((96, 1), NONE, NONE, (0, 1)),
    "freed": ((100, 1), NONE, NONE, NONE),
    "before_top": ((24, 1), NONE, NONE, NONE),
    "large": ((2 << 20, 1), (200, 1), NONE, ((1 << 20) + 100, 2)),
    "resized": ((100, 1), NONE, NONE, (200, 1)),
    "in_tls": ((200, 1), NONE, NONE, (100, 1)),
    "in_pool": ((200, 1), NONE, NONE, (100, 1)),
    "on_stack_at_exit": (NONE, NONE, NONE, (100, 1)),
    "at_immediate_exit": (NONE, NONE, NONE, (100, 1)),
    "on_other_stack": (NONE, NONE, NONE, (100, 1)),
    "in_other_tls": (NONE, NONE, NONE, (100, 1)),
    "in_register": (NONE, NONE, NONE, (100, 1)),
    "ended_thread": ((600, 3), NONE, NONE, NONE),
    "cookies": ((168, 1), NONE, NONE, (88, 1)),
}


def command_of(case):
    if case == "cookies":
        return [compile_program("snapshots/cookies.cpp")]
    return [compile_program("snapshots/leaky.c"), case]


def add_up(blocks):
    """From (kind, bytes, blocks) to a row of CASES."""
    blocks = list(blocks)
    return tuple((sum(size for k, size, _ in blocks if k == kind),
                  sum(count for k, _, count in blocks if k == kind)) for kind in KINDS)


def made(leaks):
    return add_up((site["kind"], site["bytes"], site["blocks"]) for site in leaks["sites"]
                  if functions(site)[0] == "make")


def lost_blocks(leaks):
    return sum(leaks["totals"][kind]["blocks"] for kind in KINDS[:2])


@pytest.mark.parametrize("case", CASES)
def test_each_block_is_of_its_kind(trace, case):
    leaks = decode_json("leaks", trace(command_of(case), snapshot="exit").trace)
    assert made(leaks) == CASES[case]
    # The emulator has a thread of its own, which never stops.
    assert not leaks["snapshot"]["partial"] or IS_EMULATED
    # The runtime's own blocks are all reachable.
    assert [tuple(leaks["totals"][kind].values()) for kind in KINDS[:3]] == list(CASES[case][:3])


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_memcheck_agrees(tmp_path, case):
    run(["valgrind", "--leak-check=full", "--show-leak-kinds=all", "--xml=yes",
         f"--xml-file={tmp_path}/log.xml", *command_of(case)])
    names = dict(zip(("Leak_DefinitelyLost", "Leak_IndirectlyLost", "Leak_PossiblyLost",
                      "Leak_StillReachable"), KINDS))
    blocks = []
    for error in ElementTree.parse(tmp_path / "log.xml").iter("error"):
        if error.findtext("kind") in names and \
                error.findall("stack/frame")[1].findtext("fn", "").split("(")[0] == "make":
            text = error.findtext("xwhat/text").replace(",", "")
            size = re.search(r"(\d+) direct", text) or re.match(r"(\d+)", text)
            blocks.append((names[error.findtext("kind")], int(size[1]),
                           int(error.findtext("xwhat/leakedblocks"))))
    assert add_up(blocks) == CASES[case]


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
@pytest.mark.parametrize("case", ["list", "interior", "freed", "in_pool", "on_other_stack",
                                  "ended_thread"])
def test_other_allocators_give_the_same(trace, allocator, case):
    traced = trace(command_of(case), snapshot="exit", preload=(LIBRARY, allocator))
    assert traced.stderr == ""
    assert made(decode_json("leaks", traced.trace)) == CASES[case]


def busy():
    return compile_program("snapshots/busy.c")


def assert_whole_and_clean(path, name):
    leaks = decode_json("leaks", "--at", f"mark:{name}", path)
    assert (leaks["snapshot"]["name"], leaks["snapshot"]["partial"]) == (name, False)
    assert lost_blocks(leaks) == 0


def test_threads_inside_the_allocator_lose_nothing(trace):
    path = trace([busy(), "calls"], env={"MALLOC_ARENA_MAX": 1}).trace
    for name in ("0-1", "1-2", "2-3", "3-1", "4-2"):
        assert_whole_and_clean(path, name)


@pytest.mark.parametrize("mode", ["waits", "alone"])
def test_a_signal_takes_a_snapshot_wherever_it_arrives(tracer, mode):
    folder = tracer.new_folder()
    path = folder / "busy.hst"
    with tracer.start([busy(), mode], cwd=folder, output=path, signal="USR2",
                      stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        for number in (1, 2, 3):
            os.kill(process.pid, signal.SIGUSR2)
            wait_until(lambda: decode("leaks", "--at", f"mark:signal-{number}", path,
                                      status=None).returncode == 0, "the snapshot")
        assert process.communicate(timeout=120) == (b"", b"") and process.returncode == 0
    for number in (1, 2, 3):
        assert_whole_and_clean(path, f"signal-{number}")


def test_a_thread_that_does_not_stop_makes_it_partial(trace):
    path = trace([busy(), "deaf"], snapshot="exit").trace
    result = decode("leaks", "--json", path)
    assert "1 thread did not stop" in result.stderr
    assert json.loads(result.stdout)["snapshot"]["partial"]
    assert lost_blocks(json.loads(result.stdout)) == 0
    assert "did not stop" in decode("check", "--max-lost", "0", path, status=1).stdout


def test_no_page_is_brought_in_and_none_faults(trace):
    traced = trace([busy(), "guarded"], contents=1)
    assert traced.stdout == "0\n"
    assert_whole_and_clean(traced.trace, "guarded")


def occasions():
    return compile_program("snapshots/occasions.c")


def assert_loses_its_block(path, *arguments):
    leaks = decode_json("leaks", *arguments, path)
    assert not leaks["snapshot"]["partial"]
    assert (leaks["totals"]["definitely_lost"], lost_blocks(leaks)) == \
        ({"bytes": 100, "blocks": 1}, 1)


@pytest.mark.parametrize("occasion", ["call", "exit", "fork", "orphan"])
def test_the_tracers_frames_hide_no_leak(trace, occasion):
    traced = trace([occasions(), occasion], snapshot=None if occasion == "call" else "exit")
    assert len(traced.traces) == 1 + (occasion == "fork")
    for path in traced.traces:
        assert_loses_its_block(path)


def test_ctl_returns_once_the_snapshot_is_there(tracer):
    folder = tracer.new_folder()
    with tracer.start([occasions(), "steered"], cwd=folder, output=folder / "t.hst",
                      stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        decode("ctl", folder / "t.hst", "snapshot", "now")
        assert_loses_its_block(folder / "t.hst", "--at", "mark:now")


def test_a_request_inside_realloc_waits_for_its_end(tracer):
    folder = tracer.new_folder()
    with tracer.start([occasions(), "realloc"], cwd=folder, output=folder / "t.hst"):
        wait_until(lambda: decode("leaks", folder / "t.hst", status=None).returncode == 0,
                   "the snapshot")
        leaks = decode_json("leaks", folder / "t.hst")
    kinds = {site["bytes"]: site["kind"] for site in leaks["sites"]}
    assert (kinds[200], kinds[100000]) == ("reachable", "reachable") and 8192 not in kinds


def cache():
    return compile_program("snapshots/cache.c")


@pytest.fixture(scope="module")
def cached(module_tracer):
    return module_tracer.run([cache()], snapshot="exit", contents=1).trace


@pytest.fixture(scope="module")
def image(cached):
    decode("image", cached, "-o", cached.with_suffix(".hsi"))
    return cached.with_suffix(".hsi")


def test_a_lost_structure_is_shown_once(cached):
    head = decode_json("leaks", cached)["sites"][0]
    assert (head["kind"], head["bytes"], head["blocks"]) == ("definitely_lost", 96, 3)
    assert [(part["bytes"], part["blocks"]) for part in head["holds"]] == [(3 * 4096, 3), (36, 3)]
    assert "96 B in 3 blocks, holding 12.0 KiB in 6 blocks" in decode("leaks", cached).stdout


def test_at_chooses_the_snapshot(cached):
    assert_whole_and_clean(cached, "planted")
    assert "no snapshot up to" in decode("leaks", "--at", "start", cached, status=2).stderr


def test_check_and_suppressions(cached, tmp_path):
    lost = 3 * (32 + 12 + 4096)
    decode("check", "--max-lost", lost, cached)
    assert "handle_request" in decode("check", "--max-lost", lost - 1, cached, status=1).stdout
    verdict = decode_json("check", "--max-lost", "0", cached, status=1)["checks"][0]
    assert (verdict["figure"], verdict["value"]) == ("lost_bytes", lost)

    (tmp_path / "known").write_text("leak:handle_request\n")
    decode("check", "--max-lost", "0", "--suppressions", tmp_path / "known", cached)
    leaks = decode_json("leaks", "--suppressions", tmp_path / "known", cached)
    assert leaks["suppressed"] == {"bytes": lost, "blocks": 9} and lost_blocks(leaks) == 0


@pytest.mark.parametrize("settings, reason", [
    ({}, "--snapshot exit"),
    ({"snapshot": "exit", "sample": "4K"}, "without --sample"),
    ({"snapshot": "exit", "paused": 1}, "without a pause"),
])
def test_a_trace_that_proves_nothing_is_refused(trace, settings, reason):
    path = trace(command_of("simple"), **settings).trace
    for command in (["leaks"], ["retainers"], ["image"], ["check", "--max-lost", "0"]):
        assert reason in decode(*command, path, status=3).stderr


def test_run_shows_the_leaks(tmp_path):
    result = decode("run", "--leaks", "--", "sh", "-c", 'exec "$0" simple', command_of("simple")[0],
                    cwd=tmp_path)
    assert result.stdout == "" and "warning" not in result.stderr
    assert re.search(r"definitely lost +200 B in 1 block", result.stderr)


def test_a_snapshot_goes_through_a_pipe(trace):
    piped = trace(command_of("list"), snapshot="exit", output="fd:1", binary=True).stdout
    assert made(decode_json("leaks", "-", input=piped)) == CASES["list"]


def test_roots_are_named_and_lists_are_folded(trace):
    path = trace([cache(), 50000], snapshot="exit").trace
    retainers = decode_json("retainers", path)
    root = retainers["roots"][0]
    assert (root["name"], os.path.basename(root["file"])) == ("session_cache", "cache.c")
    assert (root["retained_bytes"], root["retained_blocks"]) == (50000 * 1016, 100000)
    [sessions] = root["holds"]
    assert (sessions["blocks"], [group["bytes"] for group in sessions["holds"]]) == \
        (50000, [50000 * 1000])
    assert retainers["shared"]["retained_bytes"] == 5000

    links = decode_json("retainers", "--why", sessions["address"], path)["chains"][0]["links"]
    assert links[0]["root"]["name"] == "session_cache" and len(links) <= 3


def test_why_gives_the_shortest_chain(cached):
    [chain] = decode_json("retainers", "--why", "node_new", cached)["chains"]
    assert [link["root"] and link["root"]["name"] for link in chain["links"]] == ["tree", None]
    assert "no root reaches" in decode("retainers", "--why", "handle_request", cached).stdout
    assert "no block" in decode("retainers", "--why", "0x10", cached, status=2).stderr


@pytest.mark.parametrize("command", [["leaks"], ["retainers"], ["inspect", "tree"]])
def test_an_image_answers_as_its_trace_does(cached, image, command):
    answers = [decode(command[0], "--top", "0", path, *command[1:]).stdout
               for path in (cached, image)]
    assert answers[0] == answers[1]


def test_a_packed_trace_needs_no_program(trace, tmp_path):
    program = shutil.copy(cache(), tmp_path)
    path = trace([program], snapshot="exit").trace
    before = [decode(command, path).stdout for command in ("leaks", "retainers")]
    decode("pack", path, "-o", tmp_path / "packed.hst")
    decode("pack", "--slim", path, "-o", tmp_path / "slim.hst")
    os.unlink(program)
    assert [decode(command, tmp_path / "packed.hst").stdout
            for command in ("leaks", "retainers")] == before
    assert "slim" in decode("leaks", tmp_path / "slim.hst", status=3).stderr


def test_the_manuals_loader_walks_the_same_values(cached, tmp_path):
    page = (ROOT / "docs/reference/image-format.md").read_text()
    source = re.search(r"```c\n(.*?)```", page, re.S)[1]
    (tmp_path / "load.c").write_text(source)
    run(["gcc", f"-I{PROGRAMS}/snapshots", tmp_path / "load.c", "-o", tmp_path / "load"])
    decode("image", "--root", "tree", cached, "-o", tmp_path / "tree.hsi")

    assert run([tmp_path / "load", tmp_path / "tree.hsi"]).stdout.splitlines() == \
        [f"{value} label" for value in (1, 2, 4, 1, 2, 3, 3, 4, 1, 2, 3)]
    assert decode_json("inspect", tmp_path / "tree.hsi")["blocks"] == 4


def test_an_image_knows_its_threads(cached, image):
    totals = [decode_json("leaks", "--thread", "main", path)["totals"] for path in (cached, image)]
    assert totals[0] == totals[1] and totals[0]["reachable"]["blocks"]


def test_inspect_shows_a_block_as_it_was(image):
    address = decode_json("inspect", image, "tree")["inspected"][0]["pointers_out"][0]["address"]
    [block] = decode_json("inspect", image, hex(int(address, 16) + 9))["inspected"]
    value, left, right, text = struct.unpack_from("<4Q", bytes.fromhex(block["bytes"]))
    assert (value, text, block["image_offset"] % 256) == (1, int(address, 16) + 35, 0)
    assert [out["address"] for out in block["pointers_out"]] == [hex(left), hex(right), address]
    assert len(block["pointers_in"]) == 3


def test_no_contents_unless_asked_for(trace, image):
    path = trace([cache()], snapshot="exit").trace
    assert b"no:label" not in decode("image", path, binary=True).stdout
    assert b"no:label" in image.read_bytes()


def test_a_damaged_image_gives_a_message(image, tmp_path):
    whole = image.read_bytes()
    pointers = struct.unpack_from("<Q", whole, 16 + 6 * 16)[0]
    for damaged, message in [(whole[:-9], "cut short"),
                             (whole[:20] + b"\xff" + whole[21:], "header is damaged"),
                             (whole[:pointers + 8] + b"\xff" * 4 + whole[pointers + 12:],
                              "leads to no block")]:
        (tmp_path / "bad.hsi").write_bytes(damaged)
        assert message in decode("retainers", tmp_path / "bad.hsi", status=3).stderr
