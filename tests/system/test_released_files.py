"""The files in tests/traces, which releases have written, open whole."""

import struct

import pytest

from harness import ROOT, decode, decode_json, functions, report

SAMPLES = ROOT / "tests/traces"


def blocks_by_kind(leaks):
    return [tuple(leaks["totals"][kind].values())
            for kind in ("definitely_lost", "indirectly_lost", "possibly_lost", "reachable")]


@pytest.mark.parametrize("name", ["packed.hst", "slim.hst"])
def test_traces_of_version_1_stay_readable(name):
    kept = SAMPLES / "version1" / name
    document = report(kept, "--strict")
    assert document["complete"] and document.warnings == ""
    wanted = {"allocations": 2, "frees": 0, "peak_bytes": 5007, "live_bytes": 5007,
              "unmatched_frees": 0}
    assert {figure: document.totals[figure] for figure in wanted} == wanted
    assert [(site["live_bytes"], site["stack"][0]["file"], site["stack"][0]["line"])
            for site in document.sites_of("main")] == [(5000, "forks.c", 16), (7, "forks.c", 17)]
    assert document["inherited"]["bytes"] == 32100
    assert document["inherited"]["sites"][0]["stack"][0]["function"] == "before_fork"
    assert decode_json("modules", kept)["modules"][0]["packed"]


def test_an_image_of_version_1_opens_whole():
    old = SAMPLES / "version1/cache.hsi"
    leaks = decode_json("leaks", old)
    assert blocks_by_kind(leaks) == [(96, 3), (12324, 6), (0, 0), (8056, 9)]
    assert functions(leaks["sites"][0])[:2] == ["handle_request", "main"]
    assert [(root["name"], root["retained_bytes"])
            for root in decode_json("retainers", old)["roots"][:2]] == \
        [("session_cache", 2032), ("tree", 1024)]
    addresses = [site["address"] for site in leaks["sites"]]
    assert "/index.html" in decode("inspect", old, *addresses).stdout
    # Writing it again reads every table.
    heap = slice(4096, 4096 + struct.unpack_from("<Q", old.read_bytes(), 24)[0])
    assert decode("image", old, binary=True).stdout[heap] == old.read_bytes()[heap]


def test_a_bounded_trace_has_its_totals_and_its_snapshot():
    kept = SAMPLES / "release2/bounded.hst"
    document = report(kept)
    assert "dropped_events" in [caveat["kind"] for caveat in document["caveats"]]
    wanted = {"allocations": 800002, "frees": 800000, "live_bytes": 388,
              "mapped_live_bytes": 3 << 20}
    assert {figure: document.totals[figure] for figure in wanted} == wanted
    assert blocks_by_kind(decode_json("leaks", kept)) == [(100, 1), (0, 0), (0, 0), (288, 1)]


def test_an_image_has_its_leaked_threads_and_mappings():
    leaks = decode_json("leaks", SAMPLES / "release2/leaks.hsi")
    assert [(site["bytes"], functions(site)[0])
            for kind in ("unjoined_threads", "lost_mappings") for site in leaks[kind]["sites"]] == \
        [(8192, "start_thread"), (1 << 20, "leak_each_kind")]


def test_a_trace_has_its_python_frames():
    site = report(SAMPLES / "release2/python.hst", "--strict")["sites"][0]
    assert site["peak_bytes"] == 15728680
    assert [(frame["function"], frame["line"])
            for frame in site["stack"] if frame.get("language") == "python"] == \
        [("remember_session", 10), ("handle", 19), ("<module>", 24)]


def test_a_compact_report_equals_its_trace():
    saved, trace = SAMPLES / "release2/compact.json", SAMPLES / "release2/python.hst"
    assert "No stack differs" in decode("diff", saved, trace).stdout
