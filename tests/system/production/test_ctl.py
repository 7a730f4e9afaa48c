"""heapscribe ctl."""

import concurrent.futures
import os
import shutil

import pytest

from harness import DECODER, decode, decode_json, events, run, start, wait_until

from .support import marks, program

IN_CONTAINER = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]


def queue(target, *words):
    return decode_json("ctl", "--wait", "0", target, *words)


def refusal(*words, status=3):
    result = decode("ctl", *words, status=status)
    assert result.stdout == ""
    return result.stderr


@pytest.mark.parametrize("by", ["pid", "trace"])
def test_a_request_to_an_idle_process_is_seen_by_its_very_next_event(puppet, by):
    for number in range(5):
        puppet.do("churn 1")
        answer = queue(getattr(puppet, by), "mark", f"m{number}")
        assert (answer["done"], answer["queued"], answer["pid"]) == (False, 1, puppet.pid)
        puppet.do("keep 1 10")
    order = [event.get("name") or event["size"] for event in events(puppet.trace)
             if event["kind"] == "mark" or event["kind"] == "allocate" and event["size"] == 10]
    assert order == [item for number in range(5) for item in (f"m{number}", 10)]


def test_pause_resume_and_status(puppet):
    def status():
        answer = decode_json("ctl", puppet.pid, "status")
        return answer["state"], answer["queued"]

    assert "Queued" in decode("ctl", "--wait", "0", puppet.pid, "pause").stdout
    assert status() == ("recording", 1)
    puppet.do("keep 5 10")
    assert status() == ("paused", 0)
    assert "paused" in decode("ctl", puppet.trace, "status").stdout
    queue(puppet.pid, "resume")
    puppet.do("keep 3 10")
    assert status() == ("recording", 0)
    assert puppet.report().allocated_by("keep")["allocations"] == 3


@pytest.mark.parametrize("sample", [0, "1T"])
@pytest.mark.parametrize("action", ["mark", "snapshot"])
def test_a_working_process_acts_while_ctl_waits(new_puppet, sample, action):
    puppet = new_puppet(sample=sample)
    puppet.do("drip 16")
    name = "naïve \x1b[2J" + "x" * 240
    assert " has " in decode("ctl", "--wait", "1min", puppet.pid, action, name).stdout
    assert marks(puppet.trace) == [name]
    assert len(os.listdir(f"/proc/{puppet.pid}/task")) == 1


def test_a_sampled_process_acts_within_16_kib_however_busy_it_was(new_puppet):
    puppet = new_puppet(sample="1T")
    puppet.do("churn 100000")
    queue(puppet.pid, "mark", "seen")
    puppet.do("keep 17 1024")
    assert marks(puppet.trace) == ["seen"]


def test_a_full_queue_is_refused_and_loses_nothing(puppet):
    for number in range(8):
        queue(puppet.pid, "mark", number)
    assert "no room" in refusal(puppet.pid, "mark", "late")
    puppet.do("churn 1")
    assert marks(puppet.trace) == list("01234567")


def test_controllers_at_the_same_time(puppet):
    puppet.do("drip 16")
    names = [f"m{number:02}" for number in range(24)]
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: decode("ctl", "--wait", "1h", puppet.pid, "mark", name), names))
    assert sorted(marks(puppet.trace)) == names


def test_only_who_may_write_the_trace_may_control_it(puppet):
    # Without its capabilities, root is bound by a file's mode like anyone else.
    plain = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
    ctl = [*plain, DECODER, "ctl", "--wait", "0", puppet.trace]
    puppet.trace.chmod(0o400)
    assert "Only who may write" in run([*ctl, "pause"], status=3).stderr
    assert "0 requests" in run([*ctl, "status"]).stdout
    puppet.trace.chmod(0)
    assert "Permission denied" in run([*ctl, "status"], status=3).stderr
    puppet.trace.chmod(0o600)
    run([*ctl, "pause"])


@pytest.mark.parametrize("ending", ["exit", "kill", "exec"])
def test_a_process_that_has_ended_is_refused(puppet, ending):
    if ending == "exec":
        puppet.do("exec 1")
    elif ending == "exit":
        puppet.finish()
    else:
        puppet.process.kill()
        puppet.process.wait()
    before = puppet.trace.read_bytes()
    assert "has ended" in refusal(puppet.trace, "mark", "late")
    assert puppet.trace.read_bytes() == before


def test_a_pid_means_the_image_that_runs_now(puppet):
    puppet.do("exec 0")
    assert queue(puppet.pid, "status")["trace"] == str(puppet.trace)
    puppet.do("exec 1")
    assert queue(puppet.pid, "status")["trace"] != str(puppet.trace)


def test_a_process_that_dies_with_the_request_queued_is_an_error(puppet):
    with start([DECODER, "ctl", "--wait", "1h", puppet.pid, "pause"]) as ctl:
        wait_until(lambda: queue(puppet.pid, "status")["queued"], "the request")
        puppet.process.kill()
        assert b"has ended" in ctl.communicate(timeout=30)[1]


def test_a_trace_is_found_after_it_was_renamed_or_deleted(puppet):
    moved = puppet.trace.rename(puppet.trace.with_name("two words\n.hst"))
    assert os.path.samefile(queue(puppet.pid, "status")["trace"], moved)
    moved.unlink()
    queue(puppet.pid, "mark", "gone")
    puppet.do("churn 1")
    assert marks(queue(puppet.pid, "status")["trace"]) == ["gone"]


def test_a_process_in_another_pid_namespace(new_puppet):
    if run([*IN_CONTAINER, "true"], status=None).returncode:
        pytest.skip("this system allows no user namespaces")
    puppet = new_puppet(under=IN_CONTAINER, only="puppet")
    report = puppet.report()
    assert (report["process"]["pid"], report["ending"]["kind"]) == (1, "running")
    outer_pid = queue(puppet.trace, "mark", "a")["pid"]
    queue(outer_pid, "mark", "b")
    puppet.do("churn 1")
    assert marks(puppet.trace) == ["a", "b"]


def test_a_copy_is_refused(puppet, tmp_path):
    shutil.copy(puppet.trace, tmp_path / "copy.hst")
    decode("pack", puppet.trace, "-o", tmp_path / "packed.hst")
    for name in ("copy.hst", "packed.hst"):
        assert "is a copy" in refusal(tmp_path / name, "pause")


def test_what_cannot_be_controlled_is_told_why(new_puppet, tmp_path):
    assert "does not run under the library" in refusal(os.getpid(), "status")
    assert "no process 99999999" in refusal(99999999, "status")
    assert "pipe" in refusal(new_puppet(output="null").pid, "status")
    assert "not a" in refusal(program("puppet.c"), "status")
    os.mkfifo(tmp_path / "fifo")
    assert "fifo" in refusal(tmp_path / "fifo", "pause")


@pytest.mark.parametrize("words", [
    [], ["mark"], ["mark", ""], ["mark", "x" * 252], ["pause", "now"], ["stop"],
    ["--wait", "soon", "pause"],
])
def test_wrong_usage(words):
    refusal(os.getpid(), *words, status=2)
