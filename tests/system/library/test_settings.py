"""The HEAPSCRIBE_ variables, other than where the trace goes."""

import os

import pytest

from harness import LIBRARY, functions

from .support import assert_whole, count, only_message, program


def steady(*arguments):
    return [program("steady.c"), *arguments]


def test_a_healthy_run_needs_no_variable_and_prints_nothing(tracer):
    run = tracer.run_unharmed(steady(5))
    assert run.trace.name == f"heapscribe.steady.{run.pid}.hst"
    assert run.trace.stat().st_mode & 0o777 == 0o600
    report = run.report()
    assert_whole(report, work=5)
    assert report["process"]["pid"] == run.pid
    assert report["process"]["command"] == run.command


def test_a_program_that_allocates_nothing_gets_a_trace(trace):
    report = trace(["/bin/true"]).report()
    assert_whole(report)
    assert report.totals["allocations"] == 0


def test_the_environment_gains_one_variable_at_most(trace):
    def names(run):
        return {line.partition("=")[0] for line in run.stdout.splitlines()}

    assert names(trace(["env"])) - names(trace(["env"], preload=[])) <= {
        "LD_PRELOAD", "HEAPSCRIBE_ROOT"}


@pytest.mark.parametrize("depth, frames", [(None, 256), (1, 1), (7, 7), (4096, 4096)])
def test_depth_keeps_the_innermost_frames(trace, depth, frames):
    site = trace(steady(3, 5000), depth=depth).report().site("work")
    assert functions(site) == ["work"] + ["descend"] * (frames - 1)


def test_a_stack_within_the_depth_reaches_the_entry_point(trace):
    names = functions(trace(steady(3, 1000), depth=4096).report().site("work"))
    assert names[:1002] == ["work"] + ["descend"] * 1000 + ["main"]
    assert names[-1] == "_start"


def test_log_debug_names_the_trace(trace):
    run = trace(steady(1), log="debug")
    assert run.trace.name in run.stderr
    assert run.stdout == "done\n"


def test_log_quiet_silences_warnings(tracer):
    tracer.run_unharmed(steady(1), log="quiet", depth="deep", output="/proc/absent/trace.hst")


@pytest.mark.parametrize("name, value", [
    ("DEPTH", "0"), ("DEPTH", "4097"), ("DEPTH", "-1"), ("DEPTH", "12x"), ("DEPTH", "9" * 30),
    ("FOLLOW", "maybe"), ("MMAP", "2"), ("LOG", "loud"), ("OUTPUT", "fd:x"), ("SAMPLE", "1Q"),
    ("SNAPSHOT", "always"), ("SIGNAL", "KILL"), ("MAX_SIZE", "big"), ("DEPHT", "8"),
    ("DEPTH", "two\nlines"),
])
def test_a_bad_value_or_name_gets_one_line_and_the_default(trace, name, value):
    run = trace(steady(5, 20), env={f"HEAPSCRIBE_{name}": value})
    assert f"HEAPSCRIBE_{name}" in only_message(run.stderr)
    assert run.stdout == "done\n"
    report = run.report()
    assert_whole(report, work=5)
    assert "main" in functions(report.site("work"))


@pytest.mark.parametrize("scenario", ["by_fork", "by_clone_syscall", "by_posix_spawn",
                                      "by_fork_and_exec"])
def test_follow_off_leaves_children_untraced(tracer, scenario):
    run = tracer.run_unharmed([program("children.c"), scenario], follow="No")
    assert_whole(run.report(), in_parent_before=3, in_parent_after=7, in_child=0)


def test_follow_off_still_traces_the_same_process_after_exec(trace):
    run = trace([program("children.c"), "by_execv"], follow=0)
    assert sorted(count(report, "in_new_image") for report in run.reports()) == [0, 11]


@pytest.mark.parametrize("glob", ["steady", "st*", "?tead[xy]"])
def test_only_traces_matching_programs_below_others(tracer, glob):
    script = '/bin/true; env "$0" 5; /bin/echo more'
    run = tracer.run_unharmed(["sh", "-c", script, program("steady.c")], only=glob)
    assert_whole(run.report(), work=5)


def test_only_matches_the_whole_name(trace):
    assert trace(steady(5), only="stead").traces == []


@pytest.mark.skipif(os.getuid() != 0, reason="only root can take on another group")
def test_secure_execution_ignores_every_variable(trace):
    # The loader drops LD_PRELOAD in that mode, so the program links the library.
    linked = program("steady.c", "-Wl,--no-as-needed", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}")
    options = {"preload": [], "output": "out.hst", "depth": "many"}

    ordinary = trace([linked, 5], **options)
    assert "HEAPSCRIBE_DEPTH" in ordinary.stderr and ordinary.trace.name == "out.hst"

    secure = trace([linked, 5], preexec_fn=lambda: os.setegid(65534), **options)
    assert (secure.stdout, secure.stderr, secure.traces) == ("done\n", "", [])
