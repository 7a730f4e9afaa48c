"""One trace for each process image, holding what that image did and nothing else."""

import signal

import pytest

from .support import MANY, assert_whole, count, program

PARENT = {"in_parent_before": 3, "in_parent_after": 7}
CHILD = {"in_child": MANY}
NEW_IMAGE = {"in_new_image": 11}
BEFORE_EXEC = {"in_parent_before": 3}

IMAGES = {
    "by_fork": [PARENT, CHILD],
    "by_underscore_fork": [PARENT, CHILD],
    "by_clone_syscall": [PARENT, CHILD],
    "by_clone": [PARENT, CHILD],
    "by_fork_in_thread": [PARENT, CHILD],
    "by_fork_twice": [PARENT, {}, CHILD],
    "by_fork_and_exec": [PARENT, CHILD, NEW_IMAGE],
    "by_vfork": [PARENT, NEW_IMAGE],
    "by_vfork_and_failed_exec": [PARENT],
    "by_posix_spawn": [PARENT, NEW_IMAGE],
    "by_failed_exec": [PARENT],
    **{f"by_{function}": [BEFORE_EXEC, NEW_IMAGE]
       for function in ("execv", "execvp", "execve", "execl", "execlp", "execle", "fexecve")},
}


def work_in(report):
    counts = {function: count(report, function) for function in {**PARENT, **CHILD, **NEW_IMAGE}}
    return {function: number for function, number in counts.items() if number}


@pytest.mark.parametrize("scenario", IMAGES)
def test_each_image_has_its_own_whole_trace(tracer, scenario):
    reports = tracer.run_unharmed([program("children.c"), scenario]).reports()
    assert sorted(map(work_in, reports), key=str) == sorted(IMAGES[scenario], key=str)
    for report in reports:
        assert_whole(report)


@pytest.mark.parametrize("scenario", ["by_fork", "by_clone_syscall", "by_vfork"])
def test_a_child_names_its_parent_and_leaves_its_blocks_alone(trace, scenario):
    run = trace([program("children.c"), scenario])
    parent, child = sorted(run.reports(), key=lambda report: report["process"]["pid"] != run.pid)
    assert child["process"]["ppid"] == parent["process"]["pid"] == run.pid
    assert parent.site("in_parent_before")["live_bytes"] == 3000
    assert child.totals["live_bytes"] == 0


def test_a_failed_exec_is_not_taken_for_the_end(trace):
    run = trace([program("children.c"), "by_failed_exec_then_sigkill"], status=-signal.SIGKILL)
    assert work_in(run.report()) == PARENT
    assert not run.report()["complete"]


@pytest.mark.parametrize("scenario", ["while_allocating", "while_iterating",
                                      "while_sitting_in_callback", "with_allocating_handlers"])
def test_fork_beside_busy_threads(trace, scenario):
    run = trace([program("fork_race.c"), scenario])
    assert run.stderr == ""
    assert len(run.traces) == 11
    for report in run.reports():
        if report["process"]["pid"] == run.pid:
            assert_whole(report, in_busy_thread=int(run.stdout), in_child=0)
        else:
            assert_whole(report, in_child=100,
                         in_busy_thread=int(scenario == "with_allocating_handlers"))
