"""No leak is invented, few are missed, and servers and forks get a verdict."""

import json
import os
import signal

import pytest

from harness import (DECODER, LIBRARY, PROGRAMS, compile_library, compile_program, decode,
                     decode_json, functions, report, run)


def case(name, *flags):
    return compile_program(f"leaks/{name}.c", "-w", "-O0", *flags)


def lost_bytes(document):
    return sum(document["totals"][kind]["bytes"] for kind in ("definitely_lost", "indirectly_lost"))


def leaks_of(trace, command, **options):
    return decode_json("leaks", trace(command, snapshot="exit", **options).trace)


@pytest.mark.parametrize("name, arguments", [("usable_size", []), ("guard_page", ["guard"]),
                                             ("fiber_in_frame", [])])
@pytest.mark.parametrize("allocator", [None, "libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_nothing_in_use_is_called_lost(trace, name, arguments, allocator):
    document = leaks_of(trace, [case(name), *arguments], preload=filter(None, [LIBRARY, allocator]))
    assert (lost_bytes(document), document["caveats"]) == (0, [])


def test_an_allocators_own_strings_are_followed(trace):
    recorded = trace([case("empty", "-Wl,--no-as-needed", "-ltcmalloc")], snapshot="exit")
    assert lost_bytes(decode_json("leaks", recorded.trace)) == 0
    assert recorded.report().totals["unmatched_frees"] == 0


def test_a_plugin_that_binds_to_libc_first_is_seen(trace):
    recorded = trace([case("deepbind_host"), compile_library("leaks/deepbind_plugin.c")],
                     snapshot="exit")
    assert lost_bytes(decode_json("leaks", recorded.trace)) == 0
    assert recorded.report().allocated_under("work")["live_bytes"] == 8 + 14


def test_threads_stop_where_proc_is_of_an_outer_namespace(trace):
    unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]
    if run([*unshare, "true"], status=None).returncode:
        pytest.skip("the kernel allows no user namespace")
    document = decode_json("leaks", trace([*unshare, case("moving_pointers")],
                                          only="moving*").trace)
    assert (document["snapshot"]["threads"], document["snapshot"]["partial"]) == (2, False)
    assert lost_bytes(document) == 0


def test_a_stale_word_in_a_new_block_hides_nothing(trace):
    assert lost_bytes(leaks_of(trace, [case("stale_word")])) == 100


def test_threads_that_were_never_joined_are_leaks(trace, tmp_path):
    recorded = trace([case("unjoined_threads")], snapshot="exit").trace
    decode("image", recorded, "-o", tmp_path / "image")
    for path in (recorded, tmp_path / "image"):
        threads = decode_json("leaks", path)["unjoined_threads"]
        assert 990 <= threads["count"] <= 1000  # The last may still run on a busy machine.
        assert threads["bytes"] > 0.7 * report(recorded).totals["peak_rss_bytes"]
        assert [functions(site)[0] for site in threads["sites"]] == ["main"]
    assert "No leak" not in decode("leaks", recorded).stdout
    assert "never joined" in decode("check", "--max-lost", "0", recorded, status=1).stdout


def test_a_thread_whose_handle_is_kept_is_shown_but_not_lost(trace):
    recorded = trace([case("occasions"), "kept_handle"], snapshot="exit").trace
    assert decode_json("leaks", recorded)["unjoined_threads"]["count"] == 1
    decode("check", "--max-lost", "0", recorded)


def test_a_mapping_is_held_by_any_pointer_up_to_its_end(trace):
    mappings = leaks_of(trace, [case("occasions"), "mappings"])["lost_mappings"]
    assert [(functions(site)[:2], site["bytes"]) for site in mappings["sites"]] == [
        (["map", "lose_mapping"], 3 * 4096)]


@pytest.mark.parametrize("how, number", [("plain", signal.SIGTERM), ("plain", signal.SIGINT),
                                         ("plain", signal.SIGHUP), ("reraise", signal.SIGTERM),
                                         ("busy", signal.SIGTERM), ("ignore", signal.SIGINT)])
def test_a_signal_ends_a_server_as_ever_and_leaves_a_verdict(tracer, how, number):
    folder = tracer.new_folder()
    with tracer.start([case("occasions"), how], cwd=folder, output="t.hst", snapshot="exit",
                      stdout=-1) as process:
        assert process.stdout.readline().split() in (["1", "1"], [b"1", b"1"])
        if how == "ignore":
            process.send_signal(signal.SIGTERM)
        process.send_signal(number)
        assert process.wait(timeout=30) == -number
    document = decode_json("leaks", folder / "t.hst")
    assert (lost_bytes(document), document["ending"]["signal"]) == (77, number)
    decode("check", "--max-lost", "77", folder / "t.hst")
    decode("check", "--max-lost", "76", folder / "t.hst", status=1)


def test_an_image_that_ended_in_exec_needs_no_snapshot(trace):
    folder = trace([case("fork_exec")], snapshot="exit").folder
    assert "passed for 3 of 3" in decode("check", "--max-lost", "0", folder).stdout
    assert decode("leaks", "--no-merge", folder).stdout.count("No leak was found") == 2
    assert "snapshots of 2 processes" in decode("leaks", folder).stdout


def test_a_leak_that_workers_inherit_is_one_leak(trace):
    recorded = trace([case("prefork")], snapshot="exit")
    for paths in (recorded.traces, recorded.traces[::-1]):
        lines = decode("leaks", "--json", *paths).stdout.splitlines()
        assert sorted(lost_bytes(json.loads(line)) for line in lines) == [0, 0, 0, 0, 1000]
    assert all(lost_bytes(decode_json("leaks", path)) == 1000 for path in recorded.traces)


def test_run_notes_an_exit_that_passed_no_hook(tmp_path):
    run(["go", "build", "-o", tmp_path / "exits", PROGRAMS / "leaks/exits.go"],
        env={"GOCACHE": os.fspath(case("empty").parent / "go"), "HOME": tmp_path}, timeout=300)
    run([DECODER, "run", "-o", tmp_path / "t.hst", tmp_path / "exits"])
    document = report(tmp_path / "t.hst")
    assert (document["complete"], document["ending"]["status"]) == (True, 0)
    assert document["caveats"] == []


def test_a_double_free_shows_all_three_stacks(trace, tmp_path):
    program = compile_program("leaks/double_free.c")
    run([DECODER, "run", "--snapshot", "exit", "-o", tmp_path / "t.hst", program],
        status=-signal.SIGABRT)
    shallow = trace([program], env={"HEAPSCRIBE_FREE_DEPTH": 2}, status=-signal.SIGABRT).trace
    for path, depth in ((tmp_path / "t.hst", 3), (shallow, 2)):
        misuse, = report(path)["misuse"]
        names = [[frame["function"] for frame in misuse[key]][:3]
                 for key in ("first_released_by", "released_by")]
        assert names == [["buf_free", "on_error", "main"][:depth],
                         ["buf_free", "on_close", "main"][:depth]]
    text = decode("check", "--max-misuse", "0", "--allow-incomplete", shallow, status=1).stdout
    assert "on_error" in text and "on_close" in text
    decode("check", "--max-misuse", "1", "--allow-incomplete", shallow)


@pytest.mark.parametrize("flag, member", [("--max-mapped", "mapped_peak_bytes"),
                                          ("--max-rss", "peak_rss_bytes")])
def test_the_gate_limits_what_lies_beside_the_heap(trace, flag, member):
    recorded = trace([case("occasions"), "mappings"]).trace
    value = report(recorded).totals[member]
    decode("check", flag, value, recorded)
    assert decode_json("check", flag, value - 1, recorded,
                       status=1)["checks"][0]["figure"] == member


def test_a_figure_that_was_not_recorded_passes_no_gate(trace):
    recorded = trace([case("occasions"), "mappings"], mmap=0, sample=4096).trace
    for flag in ("--max-mapped", "--max-misuse"):
        assert decode_json("check", flag, "1000", recorded, status=1)["problems"]


def test_the_gate_names_a_filter_that_matches_nothing(trace):
    recorded = trace([case("occasions"), "mappings"], snapshot="exit").trace
    for filters in (["--focus", "mian"], ["--focus", "main", "--focus", "mian"],
                    ["--ignore", "mian"], ["--thread", "mian"]):
        text = decode("check", "--max-allocations", "0", *filters, recorded, status=1).stdout
        assert f"{filters[-2]} 'mian'" in text
    # A function that is there, and does not allocate, is what such a budget is for.
    decode("check", "--max-allocations", "0", "--focus", "^scrub$", recorded)


def kinds_by_model(output):
    rows = [line.split() for line in output.splitlines()]
    sizes = {int(row[1]): int(row[2]) for row in rows if row[0] == "size"}
    edges = [tuple(map(int, row[1:])) for row in rows if row[0] == "edge"]

    def reached(most_interior):
        found = {-1}
        for _ in sizes:
            found |= {to for source, to, interior in edges
                      if source in found and interior <= most_interior}
        return found - {-1}

    kinds = (reached(0), reached(1) - reached(0), set(sizes) - reached(1))
    return [sum(sizes[node] for node in nodes) for nodes in kinds]


@pytest.mark.parametrize("seeds", [range(12), pytest.param(range(12, 1000),
                                                           marks=pytest.mark.slow)],
                         ids=["few", "all"])
def test_random_graphs_get_the_right_verdicts(trace, seeds):
    command = compile_program("leaks/random_graph.c", "-O0", "-Wl,-z,now")
    plugin = compile_library("leaks/plugin_slots.c")
    allocators = (None, "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so")
    wrong = []
    for seed in seeds:
        recorded = trace([command, seed, plugin], snapshot="exit",
                         preload=filter(None, [LIBRARY, allocators[seed % 4]]))
        document = decode_json("leaks", "--focus", "make_node", recorded.trace)
        found = [document["totals"]["reachable"]["bytes"],
                 document["totals"]["possibly_lost"]["bytes"], lost_bytes(document)]
        if found != kinds_by_model(recorded.stdout):
            wrong.append((seed, found, kinds_by_model(recorded.stdout)))
        recorded.trace.unlink()
    assert wrong == []
