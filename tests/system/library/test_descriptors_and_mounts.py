"""Descriptor numbers and mounts are the program's, and using them harms no trace."""

import resource

import pytest

from .guests import HANG_SECONDS, reports_in, unharmed
from .support import MANY, assert_whole, count, plugin, program
from .test_trouble import limited, with_own_mounts

# As in descriptors.c.
LIMIT = 1024
HIGH_NUMBERS = range(LIMIT - 64, LIMIT)
WITHIN_LIMIT = {"preexec_fn": limited(resource.RLIMIT_NOFILE, LIMIT)}

each_route = pytest.mark.parametrize("route", ["libc", "syscall"])
each_call = pytest.mark.parametrize("call", ["dup2", "dup3", "F_DUPFD"])


def with_descriptors(tracer, *arguments):
    return unharmed(tracer, [program("descriptors.c"), *arguments], **WITHIN_LIMIT)


def own_file(traced):
    return (traced.folder / "own_file").read_bytes()


@each_route
def test_our_descriptors_look_closed(tracer, route):
    assert_whole(with_descriptors(tracer, "all_look_closed", route).report(), work=MANY)


@each_route
def test_whatever_proc_lists_can_be_closed(tracer, route):
    assert_whole(with_descriptors(tracer, "close_what_is_listed", route).report(), work=MANY)


@each_call
@each_route
def test_the_program_can_have_our_numbers(tracer, route, call):
    traced = with_descriptors(tracer, "take_the_high_ones", route, call)
    assert own_file(traced) == b"x" * len(HIGH_NUMBERS)
    assert_whole(traced.report(), work=MANY)


@each_route
def test_the_program_can_have_every_number(trace, route):
    traced = trace([program("descriptors.c"), "take_every_one", route, "dup2"],
                   timeout=HANG_SECONDS, **WITHIN_LIMIT)
    assert own_file(traced) == b"x" * (LIMIT - 4)
    report = traced.report()
    # No number is left for the trace, so it may stop, but not in silence.
    if report["complete"]:
        assert_whole(report, work=MANY)
    assert traced.stderr.count("heapscribe: ") == (0 if report["complete"] else 1)


@each_call
@each_route
def test_the_program_takes_our_numbers_while_threads_write_the_trace(trace, route, call):
    traced = trace([program("descriptors.c"), "take_beside_threads", route, call],
                   timeout=HANG_SECONDS, **WITHIN_LIMIT)
    assert traced.stderr == ""
    assert own_file(traced) == b"x" * int(traced.stdout)
    assert_whole(traced.report(), in_thread=2 * MANY)


@each_route
def test_a_vfork_child_takes_our_numbers(tracer, route):
    traced = with_descriptors(tracer, "take_in_a_vfork_child", route, "dup2")
    assert own_file(traced) == b"x" * len(HIGH_NUMBERS)
    assert_whole(traced.report(), work=MANY)


# bash asks whether the number is open, and if so saves it and later puts it back.
@pytest.mark.parametrize("command", ["exec {0}>>own_file; echo {0} >&{0}",
                                     "{{ echo {0} >&{0}; }} {0}>>own_file"],
                         ids=["for good", "for one command"])
def test_a_script_redirects_our_numbers(tracer, command):
    script = "\n".join(command.format(number) for number in HIGH_NUMBERS)
    traced = unharmed(tracer, ["bash", "-c", script], **WITHIN_LIMIT)
    assert own_file(traced).split() == [b"%d" % number for number in HIGH_NUMBERS]
    assert_whole(traced.report())


def test_a_script_cannot_write_to_a_number_that_it_has_not_opened(tracer):
    script = "\n".join(f"echo hello >&{number}" for number in HIGH_NUMBERS)
    traced = unharmed(tracer, ["bash", "-c", script], status=1, **WITHIN_LIMIT)
    assert traced.stderr.count("Bad file descriptor") == len(HIGH_NUMBERS)
    assert_whole(traced.report())


def with_own_proc(*command):
    return [*with_own_mounts(), "--pid", "--fork", "--mount-proc", *command]


def test_a_shell_unmounts_proc(tracer):
    reports = reports_in(unharmed(tracer, with_own_proc("sh", "-c", "umount /proc")).folder)
    assert any(report["process"]["executable"].endswith("/umount") for report in reports)
    for report in reports:
        assert_whole(report)


@pytest.mark.parametrize("threads", [0, 2])
@pytest.mark.parametrize("scenario", ["proc_by_itself", "proc_by_an_untraced_process",
                                      "a_plugin_s_disk"])
def test_the_tracer_keeps_no_mount_busy(tracer, scenario, threads):
    traced = unharmed(tracer, with_own_proc(program("unmounts.c"), scenario, threads,
                                            plugin("alpha")))
    report, = (report for report in reports_in(traced.folder) if count(report, "work"))
    assert_whole(report, work=MANY, in_thread=1000 * threads)
