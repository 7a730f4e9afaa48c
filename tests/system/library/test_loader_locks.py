"""No hook waits for the loader, and yet the table of modules is the loader's."""

import shutil

import pytest

from harness import decode_json

from .guests import HANG_SECONDS, linked_to, reports_in, slow, unharmed
from .support import MANY, assert_whole, count, library, plugin, program


def scenario(name, other_plugin, *arguments):
    return [program("loader_locks.c", "-rdynamic"), name, library("idle_plugin.c"), other_plugin,
            *arguments]


def assert_whole_family(folder, children, **counts):
    parent, *others = sorted(reports_in(folder), key=lambda report: count(report, "in_child"))
    assert_whole(parent, **counts)
    assert len(others) == children
    for child in others:
        assert_whole(child, in_child=10)


@pytest.mark.parametrize("forks", [30, *slow(300)])
@pytest.mark.parametrize("child_s_work", ["thread", "local"])
def test_a_child_forked_beside_dlclose_does_not_hang(tracer, child_s_work, forks):
    traced = unharmed(tracer, scenario("fork_beside_dlclose", plugin("alpha"), child_s_work, forks))
    assert_whole_family(traced.folder, forks)


@pytest.mark.parametrize("rounds", [100, *slow(1000)])
def test_a_collector_can_stop_threads_that_are_in_the_loader(tracer, rounds):
    command = scenario("stop_the_world", library("idle_plugin.c"), rounds)
    traced = tracer.run_unharmed(command, timeout=HANG_SECONDS + rounds / 20)
    assert_whole(traced.report(), work=rounds)


@pytest.mark.parametrize("holder", ["constructor", "destructor", "dl_iterate_phdr", "dlopen",
                                    "dlclose"])
def test_threads_forks_and_snapshots_do_not_wait_for_a_held_lock(tracer, holder):
    traced = unharmed(tracer, scenario("under_a_held_lock", library("calls_its_host.c"), holder))
    assert_whole_family(traced.folder, 2, work=MANY)


@pytest.mark.parametrize("snapshot", [None, "exit"])
def test_the_exit_does_not_wait_for_a_held_lock(tracer, snapshot):
    command = scenario("exit_under_a_held_lock", library("calls_its_host.c"), "dl_iterate_phdr")
    assert_whole(unharmed(tracer, command, snapshot=snapshot).report(), work=10)


def at_fixed_address(source, *flags, address):
    return library(source, *flags, f"-Wl,-Ttext-segment={address:#x}")


@pytest.mark.parametrize("flags", [[], ["-no-pie"]], ids=["PIE", "not PIE"])
def test_every_module_that_the_loader_reports_is_in_the_table(trace, tmp_path, flags):
    linked = at_fixed_address("idle_plugin.c", address=0x30000000)
    fixed = at_fixed_address("idle_plugin.c", address=0x20000000)
    # The copy finds its address taken, so its bias is neither 0 nor its base.
    plugins = [fixed, shutil.copy(fixed, tmp_path), "libm.so.6", library("idle_plugin.c")]
    traced = trace([program("loader_locks.c", "-rdynamic", linked_to(linked), *flags),
                    "list_modules", *plugins])

    reported = [line.partition(" ")[::2] for line in traced.stdout.splitlines()]
    modules = decode_json("modules", traced.trace)["modules"]
    assert {str(path) for path in [linked, *plugins[:2]]} <= {name for _, name in reported}
    assert sorted(module["load_bias"] for module in modules) == sorted(bias for bias, _ in reported)
    assert {module["path"] for module in modules} >= {str(linked), str(fixed), str(plugins[-1])}


def test_a_plugin_that_was_linked_at_a_fixed_address_has_its_names(trace, tmp_path):
    fixed = at_fixed_address("plugin.c", "-DNAME=fixed", address=0x20000000)
    copy = shutil.copy(fixed, tmp_path)
    report = trace([program("loader.c"), "all_at_once", fixed, copy]).report()
    assert_whole(report, fixed=2)
    assert [site["cut"] for site in report.sites_of("fixed")] == [None, None]
