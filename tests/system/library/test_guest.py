"""The traced program sees and does what it would untraced."""

import os
import resource

import pytest

from harness import LIBRARY, compile_program, functions

from .support import MANY, assert_whole, count, library, program

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give up being root")


@pytest.mark.parametrize("output", [None, "null"])
def test_errno_descriptors_signals_and_threads_are_as_untraced(tracer, output):
    run = tracer.run_unharmed([program("process_state.c", "-lm")], status=42, output=output)
    assert run.stdout.count("SigCgt:") == 4
    counts = sorted(count(report, "work_keeping_errno") for report in run.reports())
    assert counts == ([] if output else [2 * MANY, 4 * MANY])


def test_closed_standard_descriptors_stay_closed(trace):
    def close_all():
        os.closerange(0, 3)

    script = "test ! -e /proc/$$/fd/0 -a ! -e /proc/$$/fd/1 -a ! -e /proc/$$/fd/2"
    assert_whole(trace(["sh", "-c", script], preexec_fn=close_all, log="debug").report())


def test_the_trace_s_descriptor_is_not_passed_on(tracer):
    tracer.run_unharmed(["env", "-u", "LD_PRELOAD", "ls", "/proc/self/fd"])


@pytest.mark.parametrize("steps", [
    "close", "closefrom", "close_range_syscall", "dup2 free_some", "chdir", "chdir closefrom",
    *(pytest.param(steps, marks=needs_root) for steps in
      ("setuid", "chroot", "chroot setuid", "close chdir setuid", "closefrom chdir setuid",
       "setuid closefrom")),
])
def test_a_daemon_keeps_its_files_and_its_trace(tracer, steps):
    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    run = tracer.run_unharmed([program("daemon.c"), *steps.split()], preexec_fn=limit_descriptors)
    assert (run.folder / "own_file").read_text() == "mine"
    assert_whole(run.report(), before_steps=10, after_steps=2 * MANY)


@pytest.mark.parametrize("host", ["C++", "C"])
@pytest.mark.parametrize("scenario", ["by_cancel", "by_pending_cancel", "by_thread_exit",
                                      "by_throw_through_once"])
def test_destructors_run_when_frames_are_unwound(tracer, host, scenario):
    command = [program("unwinding.cpp")] if host == "C++" else [program("c_host.c"),
                                                                library("unwinding.cpp")]
    run = tracer.run_unharmed([*command, scenario])
    assert run.stdout.count("destroyed") == 3
    assert_whole(run.report(), in_destructor=3,
                 with_cancel_pending=MANY if scenario == "by_pending_cancel" else 0)


def test_a_program_with_its_own_libunwind(tracer):
    run = tracer.run_unharmed([program("own_libunwind.c", "-lunwind-generic", "-lunwind")])
    assert run.stdout.startswith("print_stack\nmain\n")
    assert_whole(run.report(), while_unwinding=10)


@pytest.mark.parametrize("order", [1, -1], ids=["after ours", "before ours"])
def test_a_second_preload_that_calls_dlsym(tracer, order):
    run = tracer.run_unharmed([program("entry_points.c"), "portable"],
                              preload=[LIBRARY, library("second_preload.c")][::order])
    assert "saw 1 of 101 bytes" in run.stdout
    # The lookups' own blocks are below use_malloc too.
    sizes = [site["allocated_bytes"] for site in run.report().sites_under("use_malloc")
             if "dlsym" not in functions(site)]
    assert sizes == [101]


def test_the_library_preloaded_twice_counts_once(tracer):
    run = tracer.run_unharmed([program("steady.c"), 5], preload=[LIBRARY, LIBRARY])
    assert_whole(run.report(), work=5)


@pytest.mark.parametrize("settings", [{}, {"sample": "4K"}, {"snapshot": "exit", "contents": 1}])
def test_a_service_s_seccomp_filter_kills_nothing(trace, settings):
    everything = compile_program("faults/a_bit_of_everything.c")
    run = trace([program("confined.c"), everything], only=everything.name, **settings)
    assert (run.stdout, run.stderr) == ("done\n", "")
    assert [report["complete"] for report in run.reports()] == [True] * 3
