"""However a process ends, every event is in its trace."""

import mmap
import random
import signal
import struct
import subprocess
import time

import pytest

from harness import report, wait_until

from .support import MANY, count, program

# The exit status, and whether the tracer can know of the end.
ENDINGS = {
    "by_return": (0, True),
    "by_exit": (3, True),
    "by_underscore_exit": (4, True),
    "by_quick_exit": (5, True),
    "by_exec": (0, True),
    "by_exit_syscall": (6, None),
    "by_sigkill": (-signal.SIGKILL, False),
    "by_group_sigkill": (-signal.SIGKILL, False),
    "by_sigterm": (-signal.SIGTERM, False),
    "by_sigsegv": (-signal.SIGSEGV, False),
    "by_stack_overflow": (-signal.SIGSEGV, False),
    "by_abort": (-signal.SIGABRT, False),
}


def assert_holds_everything(seen):
    assert count(seen, "in_main_thread") == MANY
    assert count(seen, "in_idle_thread") == 77
    assert seen.allocated_by("in_main_thread")["live_blocks"] == 0
    assert seen.site("last_allocation")["live_bytes"] == 4242
    assert seen.totals["unmatched_frees"] == 0


@pytest.mark.parametrize("ending", ENDINGS)
def test_nothing_is_lost(tracer, ending):
    status, complete = ENDINGS[ending]
    seen = tracer.run_unharmed([program("endings.c"), ending], status=status).report()
    assert_holds_everything(seen)
    assert complete is None or seen["complete"] == complete
    if complete and ending != "by_exec":
        assert seen["ending"]["status"] == status


def test_a_trace_decodes_while_its_process_waits(tracer, tmp_path):
    with tracer.start([program("endings.c"), "after_input"], cwd=tmp_path, output="out.hst",
                      stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        seen = report(tmp_path / "out.hst")
        assert_holds_everything(seen)
        assert not seen["complete"]
        process.communicate(b"x", timeout=120)
    assert report(tmp_path / "out.hst")["complete"]


class Counted:
    """counted.c, and the count of allocations that it keeps in shared memory."""

    def __init__(self, folder, threads):
        self.threads = threads
        self.trace = folder / "out.hst"
        (folder / "counters").write_bytes(bytes(4096))
        with open(folder / "counters", "r+b") as file:
            self._memory = mmap.mmap(file.fileno(), 4096)
        self.command = [program("counted.c"), folder / "counters", threads]

    def allocations(self):
        return sum(struct.unpack_from(f"{self.threads}Q", self._memory))


def test_a_trace_decodes_while_threads_write_it(tracer, tmp_path):
    counted = Counted(tmp_path, threads=3)
    # The lowest priority keeps the trace from outgrowing its reader.
    with tracer.start(["nice", "-n", "19", *counted.command], cwd=tmp_path, output=counted.trace,
                      only="counted"):
        wait_until(counted.allocations, "the first allocation")
        for _ in range(3):
            before = counted.allocations()
            seen = report(counted.trace)
            assert before <= count(seen, "counted_allocation") <= counted.allocations() + 3
            assert seen.totals["unmatched_frees"] == 0
            assert not seen["complete"]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow)
                                       for seed in range(1, 10))])
def test_twenty_kills_at_random_moments(tracer, seed):
    dice = random.Random(seed)
    for _ in range(20):
        folder = tracer.new_folder()
        counted = Counted(folder, threads=dice.choice([1, 2, 4]))
        with tracer.start(counted.command, cwd=folder, output=counted.trace) as process:
            wait_until(counted.allocations, "the first allocation")
            time.sleep(dice.uniform(0, 0.04))
            process.kill()
            assert process.wait() == -signal.SIGKILL

        seen = report(counted.trace)
        # Each thread may have died between an allocation and counting it.
        assert 0 <= count(seen, "counted_allocation") - counted.allocations() <= counted.threads
        assert seen.totals["unmatched_frees"] == 0
        assert not seen["complete"]
