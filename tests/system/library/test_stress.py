"""Threads, forks, plugins, signals, cancellation, jumps and snapshots, all at once."""

import shutil

import pytest

from harness import decode_json, report

from .guests import linked_to, reports_in
from .support import assert_whole, library, plugin, program

ROUND_SECONDS = 10
# Rounds take these in turn. A sampled run can have no snapshot that the decoder accepts.
SETTINGS = [{}, {"snapshot": "exit"}, {"sample": "4K"}]


def stress(trace, seed, seconds, **options):
    """Gives the run, and the id of the process that did the work."""
    plugins = [plugin("plain"), library("idle_plugin.c")]
    built = program("stress.c", linked_to(library("lock_free_allocator.c")),
                    *(f"-Wl,-rpath,{path.parent}" for path in plugins))
    traced = trace([built, seed, seconds], **options)
    assert traced.stderr == ""
    word, pid = traced.stdout.split()
    assert word == "done"
    return traced, pid


def stress_and_check(trace, seed, seconds, **settings):
    traced, pid = stress(trace, seed, seconds, signal="USR2", **settings)
    path = traced.folder / f"heapscribe.stress.{pid}.hst"
    seen = report(path)
    assert seen["misuse"] == []
    if "sample" in settings:
        assert seen["complete"]
    else:
        assert_whole(seen, at_the_end=1000)
        for name in ("call", "signal-1"):
            assert decode_json("leaks", "--at", f"mark:{name}", path)["snapshot"]["name"] == name

    # Otherwise the decoder would replay it again for each child.
    path.unlink()
    others = reports_in(traced.folder)
    assert len(others) == len(traced.traces) > 1
    for other in others:
        assert other["complete"], other["trace"]
    shutil.rmtree(traced.folder)


def test_the_program_is_sound_untraced(trace):
    assert stress(trace, 1, 1, preload=[])[0].traces == []


def test_a_few_seconds(trace):
    stress_and_check(trace, 1, 3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 2 + 600 // ROUND_SECONDS))
def test_ten_minutes_in_rounds(trace, seed):
    stress_and_check(trace, seed, ROUND_SECONDS, **SETTINGS[seed % len(SETTINGS)])
