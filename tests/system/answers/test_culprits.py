"""One row is one culprit: grouping, growth, and advice on RSS."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import (LIBRARY, Tracer, compile_program, decode, decode_json, functions, page_section,
                     run)

MIB = 1 << 20
both_ways = pytest.mark.parametrize("way", ["whole", "sampled"])


def growing(trace, *flags):
    return [site for site in decode_json("growth", "--group-by", "function", *flags, trace)["sites"]
            if site["trend"] == "steady"]


@both_ways
def test_crumbs_add_up(recorded, way):
    trace = recorded["recursive_leak", way]
    assert re.search(r"steadily\n.*/s  parse  recursive_leak.cpp:\d+\n.* \d+% parse_",
                     decode("growth", trace).stdout)
    assert re.search(r"changed most\n.*B  parse  ", decode("diff", "--from", "1s", trace).stdout)
    rows = decode_json("report", "--group-by", "function", "--by", "live", trace)["sites"]
    assert functions(rows[0]) == ["parse"] and len(rows[0]["heaviest"]["stack"]) > 20
    assert rows[0]["live_bytes"] / (rows[0]["live_bytes"] + rows[1]["live_bytes"]) \
        == pytest.approx(10 / 11, abs=0.001 if way == "whole" else 0.1)


def test_json_keeps_its_stacks_and_every_grouping_adds_up(recorded):
    trace = recorded["recursive_leak", "whole"]
    assert len(decode_json("growth", trace)["sites"]) > 1000
    for grouping in ("function", "line"):
        document = decode_json("report", "--group-by", grouping, trace)
        assert len(document["sites"]) < 20
        assert sum(row["live_bytes"] for row in document["sites"]) == \
            document["totals"]["live_bytes"]
    assert re.search(r"most\n.*B  parse  ",
                     decode("check", "--max-live", "1M", trace, status=1).stdout)


@both_ways
@pytest.mark.parametrize("name", ["slow_shutdown", "slower_shutdown"])
def test_a_shutdown_hides_no_growth(recorded, name, way):
    (site,) = growing(recorded[name, way])
    assert functions(site) == ["open_session"] and site["freed_us"] and not site["live_bytes"]


@both_ways
def test_mappings_grow_and_differ(recorded, way, tmp_path):
    old, new = recorded["no_leak", way], recorded["mmap_leak", way]
    (site,) = growing(new)
    assert (functions(site), site["kind"], site["live_bytes"]) == \
        (["leak_arena"], "mapping", 200 * MIB)
    assert decode_json("growth", new)["unexplained_rss"] is None and not growing(old)

    decode("report", "--json", old, "-o", tmp_path / "old.json")
    for baseline in (old, tmp_path / "old.json"):
        assert "+200 MiB  leak_arena" in decode("diff", baseline, new).stdout
        assert "leak_arena" in decode("check", "--baseline", baseline, "--by", "mapped", new,
                                      status=1).stdout
    for metric in ("mapped", "rss"):
        first = decode_json("report", "--by", metric, new)["sites"][0]
        assert functions(first)[0] == "leak_arena"
        assert first[f"{metric}_bytes"] == pytest.approx(200 * MIB, rel=0.01)


@both_ways
def test_pools_and_rss_grow(recorded, way):
    (site,) = growing(recorded["pool", way])
    assert (functions(site), site["kind"]) == (["take_from_pool"], "pool")
    assert decode_json("growth", recorded["rss", way])["unexplained_rss"]["live_bytes"] > 60 * MIB
    assert "RSS that no block" in decode("growth", recorded["rss", way]).stdout


def rss_of(command, **variables):
    return int(run(command, env=variables).stdout.split()[1]) * MIB


@both_ways
def test_one_arena_saves_what_was_said(recorded, way):
    document = decode_json("map", recorded["arenas", way])
    rss, advice = document["rss"], document["advice"][0]
    assert advice["setting"] == "MALLOC_ARENA_MAX=1"
    assert abs(rss["remainder_bytes"]) < rss["rss_bytes"] / 20
    assert rss["pinned_bytes"] == pytest.approx(7 * MIB, rel=0.5)

    program = compile_program("answers/arenas.cpp", "-w", "-pthread")
    saved = rss["rss_bytes"] - rss_of([program], MALLOC_ARENA_MAX="1")
    assert saved == pytest.approx(advice["saved_bytes"], rel=0.25)


@pytest.mark.parametrize("allocator, name", [
    (None, "MALLOC_MMAP_THRESHOLD_"), ("libjemalloc.so.2", "MALLOC_CONF"),
    ("libtcmalloc_minimal.so.4", "TCMALLOC_AGGRESSIVE_DECOMMIT")])
def test_a_setting_for_retained_pages_saves_what_was_said(trace, allocator, name):
    program = compile_program("answers/retained.c")
    traced = trace([program], preload=[LIBRARY, *filter(None, [allocator])])
    advice = decode_json("map", "--at", "mark:idle", traced.trace)["advice"][0]
    variables = dict(word.split("=") for word in advice["setting"].split())
    assert name in variables
    saved = (rss_of([program], LD_PRELOAD=allocator)
             - rss_of([program], LD_PRELOAD=allocator, **variables))
    assert saved == pytest.approx(advice["saved_bytes"], rel=0.25)


@both_ways
@pytest.mark.parametrize("name, kind, culprit", [
    ("recursive_leak", "growth", "parse ("), ("slow_shutdown", "growth", "open_session ("),
    ("mmap_leak", "growth", "leak_arena ("), ("arenas", "rss", "MALLOC_ARENA_MAX"),
    ("no_leak", "none", "No problem")])
def test_the_page_opens_on_the_culprit(recorded, way, name, kind, culprit):
    first = page_section(decode("html", recorded[name, way]).stdout, "findings")[0]
    assert first["kind"] == kind and culprit in first["text"], first


@pytest.mark.slow
@pytest.mark.parametrize("leaks", [True, False])
def test_a_planted_leak_is_named_first_and_no_other(tmp_path, leaks):
    program = compile_program("answers/planted.c")

    def is_right(seed):
        (tmp_path / str(seed)).mkdir()
        traced = Tracer(tmp_path / str(seed)).run([program, seed, *["leak"] * leaks])
        named = [functions(site)[0] for site in growing(traced.trace)]
        return named[:1] == traced.stdout.split() if leaks else not named

    with ThreadPoolExecutor(8) as pool:
        wrong = [seed for seed, right in enumerate(pool.map(is_right, range(1, 101)), 1)
                 if not right]
    print("wrong:", wrong)
    assert len(wrong) <= 5, wrong
