"""Whichever of the library's system calls fails, the program runs on and no trace lies."""

import pytest

from harness import LIBRARY, compile_library, compile_program, report as report_of
from harness.faults import each_fault


def assert_honest(trace, is_sampled, fault):
    report = report_of(trace)
    assert not report.totals["unmatched_frees"], fault
    if report["complete"] and report.sites_of("in_main") and not is_sampled:
        counts = [report.allocated_by(name)["allocations"] for name in ("in_main", "in_thread")]
        assert counts == [60000, 300], fault


@pytest.mark.parametrize("settings, repeats", [
    pytest.param({}, 1, id="file"),
    pytest.param({}, 12, id="file, later calls", marks=pytest.mark.slow),
    pytest.param({"output": "fd:0"}, 6, id="descriptor", marks=pytest.mark.slow),
    pytest.param({"sample": "64K"}, 6, id="sampled", marks=pytest.mark.slow),
    pytest.param({"snapshot": "exit"}, 3, id="snapshot", marks=pytest.mark.slow),
])
def test_each_system_call_fails_once(tracer, tmp_path, settings, repeats):
    program = compile_program("faults/a_bit_of_everything.c")
    preload = [LIBRARY, compile_library("faults/failing_syscall.c")]

    for fault in each_fault(tmp_path, repeats):
        folder = tracer.new_folder()
        with open(folder / "through-descriptor.hst", "wb") as descriptor:
            run = tracer.run([program], preload=preload, cwd=folder, stdin=descriptor,
                             env={**fault, "PAUSE": settings.get("sample")}, **settings)
        assert run.stdout == "done\n", fault
        assert all(line.startswith("heapscribe: warning: ") for line in run.stderr.splitlines())
        for trace in run.traces:
            if trace.stat().st_size:
                assert_honest(trace, "sample" in settings, fault)
            trace.unlink()
