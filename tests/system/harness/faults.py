"""Failing one call after another, through the shims of tests/programs/faults/."""

import itertools


def each_fault(folder, repeats):
    """Gives the variables for one run after another, until a run has met no fault."""
    marker = folder / "fault-was-met"
    for number in itertools.count(1):
        yield {"FAULT_NUMBER": number, "FAULT_REPEATS": repeats, "FAULT_MARKER": marker}
        if not marker.exists():
            assert number > 20, "the shim was hardly reached"
            return
        marker.unlink()
