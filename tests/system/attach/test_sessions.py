"""What `attach` records, how it ends, and that the program notices nothing."""

import os
import signal
import time
from pathlib import Path

import pytest

from harness import (DECODER, PROGRAMS, ROOT, compile_program, decode, decode_json, events, report,
                     run, start, wait_until)
from library.support import MANY, count, plugin

from .support import as_root, attached_run, attaches, changed_code, only_child, running, subject

pytestmark = attaches


def puppet(folder):
    return running(folder, compile_program("production/puppet.c"))


def test_only_what_happens_while_attached_is_recorded(tmp_path):
    with puppet(tmp_path) as target:
        target.do("keep 100 1000")
        assert "recording process" in target.attach().stderr
        assert changed_code(target.pid) > 0
        for line in ("drop 50", "resize 10 3000", "keep 7 500", "churn 1000"):
            target.do(line)
        assert target.detach()["done"]
        assert changed_code(target.pid) == 0
        target.do("churn 1000")
        assert not target.detach()["done"]
        target.finish()

    seen = target.report()
    assert (count(seen, "churn"), count(seen, "keep"), count(seen, "resize")) == (1000, 7, 10)
    assert (seen.totals["allocations"], seen.totals["live_bytes"]) == (1017, 33500)
    assert seen["complete"] and seen["ending"]["kind"] == "detached"
    assert seen["process"]["attached"] and seen["misuse"] == [] and seen.warnings == ""
    assert seen.totals["unmatched_frees"] is None
    assert [caveat["kind"] for caveat in seen["caveats"]] == ["attached"]
    assert "began with an attach" in decode("leaks", target.trace, status=3).stderr


def test_each_attach_has_its_own_settings_and_leaves_no_descriptor(tmp_path):
    with puppet(tmp_path) as target:
        descriptors = os.listdir(f"/proc/{target.pid}/fd")
        for flags in (["--depth", "1"], ["--sample", "4K", "--seed", "1"], []):
            target.attach(*flags)
            target.do("thread 20000")
            target.do("churn 20000")
            target.detach()
            seen = target.report()
            assert seen["sampled"] == ("--sample" in flags)
            assert count(seen, "churn") == pytest.approx(40000, rel=0.2 * seen["sampled"])
            assert (len(seen.sites_of("churn")[0]["stack"]) == 1) == ("--depth" in flags)
            assert os.listdir(f"/proc/{target.pid}/fd") == descriptors
            assert ".hst" not in Path(f"/proc/{target.pid}/maps").read_text()


def test_it_takes_every_setting_of_run():
    def settings(command):
        return {line.split("--")[1].split()[0] for line in decode(command, "--help").stdout
                .splitlines() if line.lstrip().startswith("-")}

    assert {"sample", "patch"} <= settings("attach")
    assert settings("run") - settings("attach") == {"leaks", "suppressions"}


def test_keep_bounds_an_attached_trace(tmp_path):
    with puppet(tmp_path) as target:
        target.attach("--keep", "1M")
        target.do("keep 7 500")
        target.do("churn 2000000")
        target.detach()
        wait_until(lambda: "dropped_events" in str(target.report()["caveats"]), "a checkpoint")
        assert target.report().allocated_by("keep")["live_blocks"] == 7
        target.attach()
        target.do("churn 10")
        target.detach()
        assert count(target.report(), "churn") == 10


def test_python_s_frames_are_in_each_trace(tmp_path):
    with running(tmp_path, "python3", PROGRAMS / "attach/restless.py") as target:
        for _ in range(2):
            target.attach()
            target.do()
            target.detach()
            assert target.report().allocated_under("work")["allocations"] > 0
        target.finish()


def test_ctl_steers_an_attached_process(tmp_path):
    with puppet(tmp_path) as target:
        target.attach("--paused")
        target.do("churn 10")
        decode("ctl", "--wait", "0", target.pid, "resume")
        target.do("churn 20")
        assert "was attached to" in decode("ctl", target.pid, "snapshot", status=3).stderr
        decode("ctl", target.trace, "detach")
        assert count(target.report(), "churn") == 20


@pytest.mark.parametrize("ending", ["--for", "SIGINT", "exit"])
def test_the_command_ends(tmp_path, ending):
    flags = ["--for", "0.1s"] if ending == "--for" else []
    with puppet(tmp_path) as target, start(
            [DECODER, "attach", "-o", target.trace, *flags, target.pid]) as command:
        assert b"recording process" in command.stderr.readline()
        if ending == "SIGINT":
            command.send_signal(signal.SIGINT)
        elif ending == "exit":
            target.finish()
        assert b"Next: heapscribe report" in command.communicate()[1] and command.returncode == 0
        assert target.report()["ending"]["kind"] == ("exit" if ending == "exit" else "detached")


def test_a_trace_goes_through_a_pipe(tmp_path):
    with puppet(tmp_path) as target, start(
            [DECODER, "attach", "-o", "fd:1", target.pid]) as command:
        command.stderr.readline()
        target.do("churn 100")
        command.send_signal(signal.SIGINT)
        target.trace.write_bytes(command.communicate()[0])
    assert count(target.report(), "churn") == 100 and target.report()["complete"]


def test_nothing_is_lost_when_the_process_is_killed(tmp_path):
    with puppet(tmp_path) as target:
        target.attach()
        target.do("churn 1234")
    assert count(target.report(), "churn") == 1234


def await_sleep(pid):
    wait_until(lambda: "State:\tS" in Path(f"/proc/{pid}/status").read_text(), "its sleep")


@pytest.mark.parametrize("call", ["nanosleep", "poll", "pselect", "epoll_wait", "sigtimedwait",
                                  "sigsuspend", "recv"])
def test_a_wait_goes_on_until_a_signal_ends_it(tmp_path, call):
    with running(tmp_path, subject(), "waits", call) as target:
        await_sleep(target.pid)
        target.attach()
        target.detach()
        await_sleep(target.pid)
        target.process.send_signal(signal.SIGUSR1)
        target.finish()


# A sleep that began anew at each stop would never end.
def test_a_sleep_ends_under_endless_attaching(tmp_path):
    with running(tmp_path, subject(), "sleeps") as target:
        wait_until(lambda: decode("attach", "--for", "0", "-o", "null", target.pid, status=None)
                   and target.process.poll() is not None, "the end of the sleep")
        target.finish()


def test_no_signal_is_lost(tmp_path):
    with running(tmp_path, subject(), "counts_signals") as target:
        sent = 0
        for _ in range(5):
            with start([DECODER, "attach", "--for", "0", "-o", "null", target.pid]) as command:
                while command.poll() is None:
                    os.kill(target.pid, signal.SIGRTMIN)
                    sent += 1
                    time.sleep(0.0002)
                assert command.returncode == 0, command.communicate()
        assert int(target.finish()) == sent


def test_a_forked_child_is_followed_and_detached_from(tmp_path):
    with running(tmp_path, subject(), "forks") as target, start(
            [DECODER, "attach", "-o", target.trace, target.pid]) as command:
        command.stderr.readline()
        target.do()
        command.send_signal(signal.SIGINT)
        assert b"wrote 2 traces" in command.communicate()[1]
        target.finish(b"\n")
    child = report(next(tmp_path.glob("attached.*.hst")))
    assert count(child, "in_child") == 70 and child["ending"]["kind"] == "detached"


def test_a_child_that_was_forked_after_a_detach(tmp_path):
    with running(tmp_path, subject(), "forks") as target:
        target.attach()
        target.detach()
        target.do()
        target.pid = only_child(target.pid)
        target.attach()
        target.finish(b"\n")
    assert count(target.report(), "in_child") == 5 and target.report()["complete"]


def test_a_plugin_that_was_replaced_between_two_attaches_has_its_own_names(tmp_path):
    names = ["first", "other"]
    with running(tmp_path, subject(), "swaps_plugins", *map(plugin, names)) as target:
        for name in names:
            target.attach()
            target.do()
            target.detach()
            assert [count(target.report(), each) for each in names] == [
                each == name for each in names]
            if name == names[0]:
                target.do()


def test_a_spike_between_two_attaches_is_in_neither_trace(tmp_path):
    with running(tmp_path, subject(), "spikes") as target:
        for _ in range(2):
            target.attach()
            target.detach()
            assert target.report().totals["peak_rss_bytes"] < 32 << 20
            target.do()


def test_the_map_has_the_whole_main_heap(tmp_path):
    with puppet(tmp_path) as target:
        target.do("keep 10000 1000")
        target.attach()
        target.do("keep 1000 1000")
        target.detach()
    assert "allocator region" not in decode("map", target.trace).stdout


def test_a_sampled_map_does_not_take_older_blocks_for_free_space(tmp_path):
    with puppet(tmp_path) as target:
        target.do("keep 10000 1000")
        target.attach("--sample", "4K")
        target.do("keep 1000 1000")
        target.detach()
    assert "does not know every block" in " ".join(decode("map", target.trace).stdout.split())


@pytest.mark.slow
def test_the_manual_s_way_from_a_pid_to_the_leak(tmp_path):
    with start([compile_program(ROOT / "docs/examples/server.c", "-O0")]) as server:
        await_sleep(server.pid)
        decode("attach", "--for", "3s", "-o", tmp_path / "t.hst", server.pid)
    frame = decode_json("growth", tmp_path / "t.hst")["sites"][0]["stack"][0]
    assert (frame["function"], frame["line"]) == ("open_session", 29)


def test_a_new_program_starts_untraced(tmp_path):
    seen, environment = attached_run(tmp_path, subject(), "spawns_and_execs")
    assert count(seen, "work") == 30 and seen["ending"]["kind"] == "exec"
    assert environment == run(["env"]).stdout
    assert len(list(tmp_path.glob("*.hst"))) == 1


def test_the_program_may_close_every_descriptor(tmp_path):
    seen, _ = attached_run(tmp_path, subject(), "closes_everything")
    assert count(seen, "work") == MANY and seen["complete"]


def test_the_program_s_mappings_are_recorded_and_glibc_s_are_not(tmp_path):
    seen, _ = attached_run(tmp_path, subject(), "maps")
    assert seen.totals["mapped_live_bytes"] == 1 << 20


def test_what_glibc_frees_at_a_thread_s_end_is_not_counted_again(tmp_path):
    seen, _ = attached_run(tmp_path, subject(), "starts_threads")
    assert count(seen, "work") == 5000
    frees = [each for each in events(seen["trace"]) if each["kind"] == "free"]
    assert 5000 <= len(frees) <= seen.totals["allocations"]


def test_a_process_whose_first_thread_has_ended(tmp_path):
    seen, _ = attached_run(tmp_path, subject(), "loses_first_thread")
    assert count(seen, "work") == 100


@as_root
def test_another_user_s_process(tmp_path):
    with running(tmp_path, subject(), "confined", "/") as target:
        target.attach()
        target.do()
        target.detach()
        target.finish()
    assert count(target.report(), "work") == 100 and target.trace.stat().st_uid == 0


@as_root
def test_a_process_in_a_container(tmp_path):
    (tmp_path / "root/proc").mkdir(parents=True)
    with running(tmp_path, "unshare", "--mount", "--pid", "--fork", "--mount-proc=root/proc",
                 subject(), "confined", "root") as target:
        target.pid = only_child(target.pid)
        target.attach()
        target.do()
        assert decode_json("ctl", target.pid, "status")["state"] == "recording"
        target.detach()
        target.finish()
    assert count(target.report(), "work") == 100 and target.report()["complete"]


@as_root
def test_a_filter_that_allows_the_tracer_is_obeyed(tmp_path):
    sysinfo = 99
    seen, _ = attached_run(tmp_path, subject(), "filtered", sysinfo)
    assert count(seen, "work") == 100
