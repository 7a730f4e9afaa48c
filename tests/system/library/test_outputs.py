"""Where a trace can go: files, folders, descriptors, FIFOs and nowhere."""

import json
import os
import re
import socket

import pytest

from harness import DECODER, LIBRARY, Report, report, run, start

from .support import MANY, assert_whole, count, program


def steady(allocations=MANY):
    return [program("steady.c"), allocations]


def test_a_short_process_leaves_a_small_trace(trace):
    traced = trace(steady(5000))
    assert_whole(traced.report(), work=5000)
    assert 32 << 10 < traced.trace.stat().st_size < 100 << 10


def test_a_pattern_is_filled_in(trace):
    traced = trace(steady(5), output="%e-%p-%h-%t.hst")
    host = re.escape(socket.gethostname())
    assert re.fullmatch(rf"steady-{traced.pid}-{host}-\d[\dT_.-]+Z?\.hst", traced.trace.name)


def test_a_folder_gets_the_default_name(trace, tmp_path):
    folder = tmp_path / "all the träces"
    folder.mkdir()
    traced = trace(steady(5), output=folder)
    assert_whole(report(folder / f"heapscribe.steady.{traced.pid}.hst"), work=5)


def test_a_taken_name_is_never_overwritten(trace, tmp_path):
    (tmp_path / "out.hst").write_text("precious")
    traced = trace(steady(5), output="out.hst", cwd=tmp_path)
    assert (tmp_path / "out.hst").read_text() == "precious"
    assert_whole(report(tmp_path / f"out.{traced.pid}.hst"), work=5)


@pytest.mark.parametrize("target_exists", [False, True])
def test_a_symlink_at_the_name_is_not_followed(trace, tmp_path, target_exists):
    target = tmp_path / "target"
    if target_exists:
        target.write_text("precious")
    (tmp_path / "out.hst").symlink_to(target)
    traced = trace(steady(5), output="out.hst", cwd=tmp_path)
    assert target.read_text() == "precious" if target_exists else not target.exists()
    assert_whole(report(tmp_path / f"out.{traced.pid}.hst"), work=5)


def test_each_image_of_one_process_gets_a_name_of_its_own(trace):
    traced = trace(["env", "env", *steady(5)], output="out.hst")
    assert sorted(count(image, "work") for image in traced.reports()) == [0, 0, 5]
    assert {"out.hst", f"out.{traced.pid}.hst"} < {path.name for path in traced.traces}


@pytest.mark.parametrize("output", [None, "out.hst"])
def test_a_relative_path_means_the_first_process_s_folder(trace, output):
    traced = trace(["sh", "-c", 'mkdir below; cd below; "$@"', "sh", *steady(5)], output=output)
    assert {path.parent for path in traced.traces} == {traced.folder}
    assert sum(count(image, "work") for image in traced.reports()) == 5


def test_null_writes_nothing(tracer):
    assert list(tracer.run_unharmed(steady(), output="null").folder.iterdir()) == []


def test_a_descriptor_of_a_file(trace, tmp_path):
    with open(tmp_path / "given", "wb") as file:
        traced = trace(steady(), output=f"fd:{file.fileno()}", pass_fds=[file.fileno()])
    assert traced.traces == []
    assert_whole(report(tmp_path / "given"), work=MANY)


def test_a_descriptor_of_a_socket(tracer, tmp_path):
    ours, theirs = socket.socketpair()
    with ours, tracer.start(steady(), cwd=tmp_path, output=f"fd:{theirs.fileno()}",
                            pass_fds=[theirs.fileno()]):
        theirs.close()
        assert_whole(report("-", stdin=ours), work=MANY)


def piped(command, folder, between=""):
    """The report of a trace that reaches the decoder through a pipe."""
    script = ('LD_PRELOAD=$LIBRARY HEAPSCRIBE_OUTPUT=fd:3 "$@" 3>&1 >/dev/null | '
              f'{between} "$DECODER" report --json -')
    result = run(["bash", "-c", script, "bash", *command], cwd=folder,
                 env={"LIBRARY": LIBRARY, "DECODER": DECODER})
    return Report(json.loads(result.stdout))


@pytest.mark.parametrize("between", ["", "zstd | zstd -d |"])
def test_a_pipe_to_the_decoder(between, tmp_path):
    seen = piped(steady(), tmp_path, between)
    assert_whole(seen, work=MANY)


@pytest.mark.parametrize("scenario", ["by_return", "by_underscore_exit", "by_exec"])
def test_a_pipe_gets_the_last_events_of_an_idle_thread(scenario, tmp_path):
    seen = piped([program("endings.c"), scenario], tmp_path)
    assert_whole(seen, in_main_thread=MANY, in_idle_thread=77, last_allocation=1)


@pytest.mark.parametrize("scenario", ["by_fork", "by_posix_spawn"])
def test_a_pipe_carries_the_first_image_only(scenario, tmp_path):
    seen = piped([program("children.c"), scenario], tmp_path)
    assert_whole(seen, in_parent_after=7, in_child=0, in_new_image=0)


def test_a_fifo(trace, tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    with open(tmp_path / "copy", "wb") as copy, start(["cat", fifo], stdout=copy) as reader:
        assert trace(steady(), output=fifo).stderr == ""
        assert reader.wait(timeout=120) == 0
    assert_whole(report(tmp_path / "copy"), work=MANY)
