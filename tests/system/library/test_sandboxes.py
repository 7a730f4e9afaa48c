"""A seccomp filter never kills a program for a system call of ours."""

import errno
import functools
import re
import shutil

import pytest

from harness import LIBRARY, run

from .guests import HANG_SECONDS, reports_in, slow, system_calls
from .support import MANY, assert_whole, count, only_message, program

# How the filter goes in, and who allocates under it. See sandboxed.c.
SITUATIONS = [
    ("prctl", "stay"), ("all_threads", "stay"), ("prctl", "execve"),
    ("seccomp", "stay"), ("stacked", "stay"), ("one_thread", "stay"), ("seccomp", "thread"),
    ("seccomp", "fork"), ("seccomp", "exec"), ("prctl", "posix_spawn"),
]
SETTINGS = {"exact": {}, "sampled": {"sample": "4K"}, "snapshot": {"snapshot": "exit"}}
# Whether glibc makes these for its threads depends on timing and on addresses.
CALLS_OF_THREADS = {"futex", "mmap", "mprotect", "munmap", "madvise", "exit", "rt_sigprocmask"}
UNNEEDED_CALLS = ["acct", "mount", "ptrace", "reboot", "socket", "swapon"]


@functools.cache
def call_numbers():
    macros = run(["gcc", "-dM", "-E", "-include", "sys/syscall.h", "-"], input="").stdout
    values = dict(re.findall(r"#define (__NR\w+) (\w+)", macros))
    # On aarch64 some are defined through a second macro.
    return {name[len("__NR_"):]: values.get(value, value) for name, value in values.items()
            if name.startswith("__NR_")}


def sandboxed(install, then, action, rule, calls=()):
    return [program("sandboxed.c"), install, then, action, rule,
            *(call_numbers()[name] for name in sorted(calls))]


def calls_made(tracer, install, then, **options):
    command = sandboxed(install, then, "kill", "forbid", UNNEEDED_CALLS)
    return system_calls(tracer.new_folder(), command, **options)


def own_calls(tracer, install, then):
    """What the program itself needs once its filter is in."""
    needed = set(CALLS_OF_THREADS if "thread" in install + then else ())
    for calls in calls_made(tracer, install, then, is_traced=False):
        # The first prctl gives up privileges, and the next call installs the filter.
        needed.update(calls[calls.index("prctl") + 2:] if "prctl" in calls else calls)
    return needed


def our_calls(tracer, install, then, settings):
    variables = {f"HEAPSCRIBE_{name.upper()}": value for name, value in settings.items()}
    return set().union(*calls_made(tracer, install, then, is_traced=True, env=variables))


def confine(tracer, command, **settings):
    """Asserts that the program ran, and that each trace is whole or says why not.

    Gives whether all are whole.
    """
    traced = tracer.run(command, timeout=HANG_SECONDS, **settings)
    assert traced.stdout == "done\n"
    install, then = command[1:3]
    images = 1 if then in ("stay", "thread") else 2

    reports = reports_in(traced.folder)
    for report in reports:
        assert not report.totals["unmatched_frees"]
        if not report["complete"]:
            assert report["ending"]["kind"] == "stopped" and "seccomp" in report["ending"]["detail"]
    is_whole = [report["complete"] for report in reports] == [True] * images \
        and "snapshot 'exit' failed" not in traced.stderr

    warnings = traced.stderr.splitlines()
    assert len(warnings) == 0 if is_whole else 1 <= len(warnings) <= images, traced.stderr
    for line in warnings:
        assert line.startswith("heapscribe: ") and "seccomp" in line
        assert "HEAPSCRIBE_OUTPUT" not in line

    def total(function):
        return sum(count(report, function) for report in reports)

    if "sample" not in settings:
        assert total("before_filter") == 1000
        if is_whole:
            assert total("under_filter") == MANY
            assert total("in_thread") == (MANY if "thread" in install else 0)
    for trace in traced.traces:
        trace.unlink()
    return is_whole


def forbid_each(tracer, install, then, action, calls, **settings):
    """Gives the first line of what went wrong, for each call whose ban did harm."""
    problems = {}
    for call in sorted(calls):
        try:
            confine(tracer, sandboxed(install, then, action, "forbid", [call]), **settings)
        except AssertionError as problem:
            problems[call] = " ".join(str(problem).splitlines()[:2])[-150:]
    return problems


@pytest.mark.parametrize("mode", SETTINGS)
def test_a_filter_that_allows_only_a_few_calls(tracer, mode):
    calls = ["read", "write", "brk", "mmap", "munmap", "getrandom", "exit_group"]
    confine(tracer, sandboxed("prctl", "stay", "kill", "allow", calls), **SETTINGS[mode])


@pytest.mark.parametrize("action", ["kill", *slow("trap")])
@pytest.mark.parametrize("install, then", SITUATIONS)
def test_a_filter_that_allows_only_the_program_s_own_calls(tracer, install, then, action):
    command = sandboxed(install, then, action, "allow", own_calls(tracer, install, then))
    assert tracer.run(command, preload=[]).stdout == "done\n"
    confine(tracer, command)


@pytest.mark.parametrize("mode", SETTINGS)
def test_strict_mode(tracer, mode):
    command = sandboxed("strict", "stay", "kill", "forbid")
    assert tracer.run(command, preload=[]).stdout == "done\n"
    confine(tracer, command, **SETTINGS[mode])


QUICK_SWEEP = ("prctl", "execve", "kill", "exact")
SWEEPS = [(*situation, action, mode) for situation in SITUATIONS
          for action, mode in [("kill", "exact"), ("trap", "sampled"), ("trap", "snapshot")]]


@pytest.mark.parametrize("install, then, action, mode", [
    QUICK_SWEEP, *slow(*(sweep for sweep in SWEEPS if sweep != QUICK_SWEEP)),
])
def test_each_call_that_we_make_is_forbidden_in_turn(tracer, install, then, action, mode):
    calls = our_calls(tracer, install, then, SETTINGS[mode]) - own_calls(tracer, install, then)
    assert len(calls) >= 5
    assert forbid_each(tracer, install, then, action, calls, **SETTINGS[mode]) == {}


@pytest.mark.slow
@pytest.mark.parametrize("install, then", [("all_threads", "stay"), ("prctl", "posix_spawn")])
def test_every_call_of_the_kernel_is_forbidden_in_turn(tracer, install, then):
    calls = call_numbers().keys() - own_calls(tracer, install, then)
    assert forbid_each(tracer, install, then, "kill", calls, snapshot="exit") == {}


@pytest.mark.parametrize("rule", ["shared_mmap", "creating_files"])
@pytest.mark.parametrize("then", ["thread", "fork", "exec"])
def test_a_filter_that_looks_at_arguments(tracer, then, rule):
    confine(tracer, sandboxed("seccomp", then, "kill", rule))


def test_a_child_that_is_refused_its_file_blames_the_filter(tracer):
    assert not confine(tracer, sandboxed("seccomp", "exec", errno.EACCES, "creating_files"))


@pytest.mark.parametrize("install, then", SITUATIONS)
def test_a_filter_that_forbids_nothing_of_ours_leaves_whole_traces(tracer, install, then):
    assert confine(tracer, sandboxed(install, then, "kill", "forbid", UNNEEDED_CALLS))


def test_a_filter_that_the_kernel_refuses_changes_nothing(tracer):
    command = sandboxed("failing", "stay", "kill", "allow")
    assert tracer.run(command, preload=[]).stdout == "done\n"
    assert confine(tracer, command)


def test_an_excluded_process_passes_its_filter_on(tracer, tmp_path):
    command = sandboxed("prctl", "exec", "kill", "allow", own_calls(tracer, "prctl", "exec"))
    successor = shutil.copy(command[0], tmp_path / "successor")
    traced = tracer.run(command, only="successor", env={"SUCCESSOR": successor},
                        timeout=HANG_SECONDS)
    assert traced.stdout == "done\n"
    assert "seccomp" in only_message(traced.stderr)


# 9p without a cache says EINVAL. The filter stands in for such a file system, so the process that
# installs it is not traced.
@pytest.mark.parametrize("name", ["EINVAL", "ENODEV", "EACCES", "ENOMEM",
                                  *slow("EPERM", "ENOSYS", "EOPNOTSUPP", "EIO", "EAGAIN")])
def test_a_file_system_that_refuses_shared_mappings_gets_plain_writes(trace, name):
    traced = trace(sandboxed("prctl", "exec", getattr(errno, name), "shared_mmap"), preload=[],
                   env={"SUCCESSOR_PRELOAD": LIBRARY})
    assert (traced.stdout, traced.stderr) == ("done\n", "")
    assert_whole(traced.report(), under_filter=MANY)


@pytest.mark.parametrize("then", ["thread", "fork"])
def test_shared_mappings_are_refused_midway(tracer, then):
    assert confine(tracer, sandboxed("seccomp", then, errno.EINVAL, "shared_mmap"))
