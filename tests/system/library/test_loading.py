"""Libraries load as they do untraced, and each allocation is laid to the one that made it."""

import shutil
import zlib

import pytest

from harness import decode_json, functions

from .support import assert_whole, plugin, program


def recorded_crcs(run):
    return {int(module["crc32"], 16) for module in decode_json("modules", run.trace)["modules"]
            if module["crc32"]}


@pytest.mark.parametrize("name, flags", [
    ("libalpha.so", ["-Wl,--enable-new-dtags,-rpath,$ORIGIN/plugins"]),
    ("libalpha.so", ["-Wl,--disable-new-dtags,-rpath,$ORIGIN/plugins"]),
    ("$ORIGIN/plugins/libalpha.so", []),
], ids=["RUNPATH", "RPATH", "ORIGIN"])
def test_dlopen_searches_from_its_real_caller(tracer, tmp_path, name, flags):
    (tmp_path / "plugins").mkdir()
    shutil.copy(plugin("alpha"), tmp_path / "plugins")
    loader = shutil.copy(program("loader.c", *flags), tmp_path)
    assert_whole(tracer.run_unharmed([loader, "by_name", name]).report(), alpha=1)


def test_a_relative_path_is_recorded_in_full(trace, tmp_path):
    copy = shutil.copy(plugin("alpha"), tmp_path)
    run = trace([program("loader.c"), "then_leaving_the_folder", "./libalpha.so"], cwd=tmp_path)
    assert run.report().site("alpha")["stack"][0]["module"] == copy


def test_a_program_started_through_the_loader(trace):
    with open("/proc/self/maps") as maps:
        loader = next(line.split()[-1] for line in maps if "/ld-linux" in line)
    assert_whole(trace([loader, program("steady.c"), 5]).report(), work=5)


@pytest.mark.parametrize("scenario", ["then_deleting", "then_replacing", "from_memfd"])
def test_a_library_whose_file_is_gone_gets_no_wrong_name(trace, tmp_path, scenario):
    alpha, other = (shutil.copy(plugin(name), tmp_path) for name in ("alpha", "other"))
    run = trace([program("loader.c"), scenario, alpha, other])
    report = run.report()
    assert_whole(report, other=0)
    site, = (site for site in report.sites_under("call_plugin") if site["live_bytes"] == 500)
    assert functions(site)[0] in ("alpha", None)
    assert functions(site)[2] == "call_plugin"
    assert ("memfd" if scenario == "from_memfd" else alpha) in site["stack"][0]["module"]
    assert zlib.crc32(plugin("other").read_bytes()) not in recorded_crcs(run)


@pytest.mark.parametrize("scenario, loads", [("in_turns", 10), ("between_converters", 10),
                                             ("in_two_threads", 100)])
def test_plugins_that_take_turns_keep_their_own_allocations(trace, scenario, loads):
    run = trace([program("loader.c"), scenario, plugin("small", 256), plugin("large", 4096)])
    assert scenario != "in_turns" or int(run.stdout) > 0, "no plugin took the other's address"
    report = run.report()
    assert_whole(report, small=loads, large=loads)
    for site in report.sites_of("small") + report.sites_of("large"):
        assert functions(site)[1:3] == ["plugin_allocate", "call_plugin"]


def test_malloc_does_not_wait_for_a_thread_that_holds_the_loader_s_lock(tracer):
    command = [program("loader.c"), "first_used_under_the_loader_s_lock", plugin("alpha")]
    assert_whole(tracer.run_unharmed(command).report(), alpha=1)


def test_hundreds_of_libraries(tracer, tmp_path):
    original = plugin("alpha")
    copies = [shutil.copy(original, tmp_path / f"lib{number}.so") for number in range(300)]
    report = tracer.run_unharmed([program("loader.c"), "all_at_once", *copies]).report()
    modules = {site["stack"][0]["module"] for site in report.sites_of("alpha")}
    assert modules == set(map(str, copies))


def test_deepbind_and_dlmopen_work(tracer):
    command = [program("loader.c"), "out_of_sight", plugin("alpha"), plugin("other")]
    assert_whole(tracer.run_unharmed(command).report(), other=1)
