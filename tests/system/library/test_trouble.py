"""When the tracer is in trouble, the trace stops and says why, and the program goes on."""

import os
import resource

import pytest

from harness import LIBRARY, report, run

from .support import MANY, count, only_message, program

ALLOCATIONS = 10 * MANY


def steady():
    return [program("steady.c"), ALLOCATIONS]


def assert_stopped_midway(trace_path):
    stopped = report(trace_path)
    assert not stopped["complete"]
    assert 0 < count(stopped, "work") < ALLOCATIONS
    assert stopped.totals["unmatched_frees"] == 0
    return stopped


def limited(which, limit):
    return lambda: resource.setrlimit(which, (limit, limit))


def with_own_mounts():
    """What to put before a command that mounts, so that no other process sees it."""
    words = ["unshare", "--map-root-user", "--mount"]
    if run([*words, "true"], status=None).returncode != 0:
        pytest.skip("this kernel lets us mount no file system")
    return words


def on_small_disk(folder, size):
    """Runs on a file system of that size, and copies the trace out."""
    script = (f'mkdir disk && mount -t tmpfs -o size={size} none disk && '
              'LD_PRELOAD=$LIBRARY HEAPSCRIBE_OUTPUT=disk/out.hst "$@" && cp -r disk/. .')
    return run([*with_own_mounts(), "sh", "-c", script, "sh", *steady()], cwd=folder,
               env={"LIBRARY": LIBRARY})


def test_the_disk_fills_up(tmp_path):
    result = on_small_disk(tmp_path, "1m")
    assert result.stdout == "done\n"
    assert "No space left" in only_message(result.stderr)
    assert "No space left" in assert_stopped_midway(tmp_path / "out.hst").warnings


def test_the_disk_has_no_room_for_the_first_buffer(tmp_path):
    result = on_small_disk(tmp_path, "4k")
    assert result.stdout == "done\n"
    assert "No space left" in only_message(result.stderr)


def test_proc_is_not_mounted(tmp_path):
    script = 'mount -t tmpfs none /proc && LD_PRELOAD=$LIBRARY HEAPSCRIBE_OUTPUT=out.hst "$@"'
    result = run([*with_own_mounts(), "sh", "-c", script, "sh", program("steady.c"), 5],
                 cwd=tmp_path, env={"LIBRARY": LIBRARY})
    assert result.stdout == "done\n"
    assert count(report(tmp_path / "out.hst"), "work") == 5


def test_the_file_size_limit_is_reached(trace):
    traced = trace(steady(), preexec_fn=limited(resource.RLIMIT_FSIZE, 1 << 20))
    assert traced.stdout == "done\n"
    assert "RLIMIT_FSIZE" in only_message(traced.stderr) or "too large" in traced.stderr
    assert_stopped_midway(traced.trace)


@pytest.mark.parametrize("limit", [0, 100, 5000])
def test_the_file_size_limit_leaves_no_room_at_all(trace, limit):
    traced = trace(steady(), preexec_fn=limited(resource.RLIMIT_FSIZE, limit))
    assert traced.stdout == "done\n"
    only_message(traced.stderr)


def test_the_address_space_runs_out(trace):
    traced = trace([program("address_limit.c")])
    assert traced.stdout == "limiting\ndone\n"
    seen = traced.report()
    assert count(seen, "before_limit") == 100
    # A tracer that needs no more memory may go on, but then it must miss nothing.
    if seen["complete"]:
        assert (count(seen, "under_limit"), traced.stderr) == (2 * MANY, "")
    else:
        assert "memory" in only_message(traced.stderr)


@pytest.mark.parametrize("spare_kib", [*range(0, 4 << 10, 200), 6 << 10, 10 << 10, 58 << 10])
def test_the_address_space_is_tight_from_the_start(trace, spare_kib):
    """The program needs under 3 MiB, and the loader maps the library before that has a say."""
    library_bytes = int(run(["size", LIBRARY]).stdout.splitlines()[1].split()[3])
    kib = (3 << 10) + (library_bytes >> 10) + spare_kib
    traced = trace([program("steady.c"), MANY], preexec_fn=limited(resource.RLIMIT_AS, kib << 10))
    assert traced.stdout == "done\n"
    if not traced.stderr:
        assert count(traced.report(), "work") == MANY


def test_few_descriptors_are_allowed(tracer):
    traced = tracer.run_unharmed([program("steady.c"), MANY],
                                 preexec_fn=limited(resource.RLIMIT_NOFILE, 8))
    assert count(traced.report(), "work") == MANY


@pytest.mark.parametrize("output, reason", [
    ("missing/out.hst", "No such file"), ("/proc/out.hst", "/proc/out.hst"),
    ("x" * 5000, "too long"), ("fd:77", "77"), ("fd:0", "Bad file descriptor"),
], ids=lambda value: value[:16])
def test_the_output_cannot_be_written(trace, output, reason):
    traced = trace([program("steady.c"), MANY], output=output, input="")
    assert traced.stdout == "done\n"
    assert reason in only_message(traced.stderr)


@pytest.mark.parametrize("bytes_read", [0, 10_000])
def test_the_pipe_s_reader_leaves(tracer, tmp_path, bytes_read):
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe:
        if bytes_read == 0:
            pipe.close()
        with tracer.start(steady(), cwd=tmp_path, output=f"fd:{writing}", pass_fds=[writing],
                          text=True) as process:
            os.close(writing)
            if bytes_read:
                assert len(pipe.read(bytes_read)) == bytes_read
                pipe.close()
            stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stdout) == (0, "done\n")
    assert "Broken pipe" in only_message(stderr)


def test_a_warning_to_a_closed_pipe_raises_no_signal(trace):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as stderr:
        assert trace([program("steady.c"), 5], depth="bad", stderr=stderr).stdout == "done\n"
