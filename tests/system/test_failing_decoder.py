"""Whichever of the decoder's allocations or writes fails, it says so, and loses nothing."""

import re
import resource
import signal

import pytest

from harness import PLAIN_DECODER, compile_library, compile_program, decode, run
from harness.commands import COMMANDS, command_line
from harness.faults import each_fault

pytestmark = pytest.mark.library

OTHER_COMMANDS = {"run", "attach", "help", "top", "ctl", "serve", "inspect"}


@pytest.fixture(scope="module")
def recorded(module_tracer):
    traced = module_tracer.run([compile_program("faults/a_bit_of_everything.c")], follow=0,
                               snapshot="exit")
    return traced.trace


def output_file(name, folder):
    words = COMMANDS[name]
    return folder / words[words.index("-o") + 1] if "-o" in words else None


def test_every_command_that_reads_a_finished_trace_is_tried():
    listed = set(re.findall(r"^  (\w+)  +\w", decode("--help").stdout.split("Commands:")[1], re.M))
    assert listed - {words[0] for words in COMMANDS.values()} == OTHER_COMMANDS


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_each_allocation_fails_once(name, recorded, tmp_path):
    shim = compile_library("faults/failing_malloc.c")
    output = output_file(name, tmp_path)
    command = command_line(name, recorded, PLAIN_DECODER)
    expected = run(command, cwd=tmp_path)
    # Each picture of a series is put in place as soon as it is whole, and the work goes on.
    kept = [b"earlier", output.read_bytes()] if name == "map -o" else [b"earlier"]

    for fault in each_fault(tmp_path, repeats=1):
        if output:
            output.write_text("earlier")
        result = run(command, cwd=tmp_path, env={"LD_PRELOAD": shim, **fault}, status=None)
        if result.returncode == 0:
            assert result.stdout == expected.stdout or result.stderr != expected.stderr, fault
        else:
            assert result.returncode == 3, (fault, result)
            assert "heapscribe: error: " in result.stderr, fault
            assert not output or output.read_bytes() in kept, (fault, result.stderr)
        assert {path for path in tmp_path.iterdir()} <= {output, fault["FAULT_MARKER"]}, fault


def limiting_files_to(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    return limit


@pytest.mark.parametrize("name", COMMANDS)
def test_a_write_fails_at_the_first_byte_in_the_middle_and_at_the_last(name, recorded, tmp_path):
    named_output = output_file(name, tmp_path)
    output = named_output or tmp_path / "stdout"
    command = command_line(name, recorded, PLAIN_DECODER)

    def attempt(**options):
        output.write_text("earlier")
        if named_output:
            return run(command, cwd=tmp_path, **options)
        with open(output, "wb") as stdout:
            return run(command, cwd=tmp_path, stdout=stdout, **options)

    attempt()
    size = output.stat().st_size
    for limit in (0, size // 2, size - 1):
        result = attempt(status=3, preexec_fn=limiting_files_to(limit))
        assert "File too large" in result.stderr
        assert list(tmp_path.iterdir()) == [output]
        assert not named_output or output.read_text() == "earlier"


def test_a_verdict_is_not_written_over_its_baseline(recorded, tmp_path):
    baseline = tmp_path / "baseline.json"
    decode("report", "--json", recorded, "-o", baseline)
    saved = baseline.read_bytes()
    result = decode("check", "--baseline", baseline, recorded, "-o", baseline, status=3)
    assert "It is the baseline" in result.stderr
    assert baseline.read_bytes() == saved
