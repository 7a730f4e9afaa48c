"""A packed trace needs no other file, and answers as its original did."""

import re
import signal
import struct
import subprocess
import zlib

import pytest

from harness import compile_program, decode, report, run, wait_until
from named_program import UNNAMED, WITH_LINES, frames_in, install, module_in

both_kinds = pytest.mark.parametrize("flags", [[], ["--slim"]], ids=["whole", "slim"])


def without_slim_caveat(output):
    return re.sub(r'^The trace is slim.*\n|\{"kind":"slim",[^}]*\}', "", output, flags=re.MULTILINE)


def answer(trace, *options):
    """The trace comes through a pipe, so that its name is no part of the answer."""
    result = decode("report", *options, "-", input=trace.read_bytes())
    assert result.stderr == ""
    return without_slim_caveat(result.stdout)


def pack(trace, *flags):
    packed = trace.with_suffix(".packed")
    assert decode("pack", *flags, trace, "-o", packed).stderr == ""
    return packed


@both_kinds
def test_the_binaries_may_be_deleted(trace, tmp_path, flags):
    program = install(tmp_path / "bin")
    recorded = trace([program]).trace
    expected = answer(recorded), answer(recorded, "--json")
    packed = pack(recorded, *flags)
    program.unlink()
    recorded.unlink()

    assert (answer(packed, "--strict"), answer(packed, "--json")) == expected
    assert frames_in(packed, "--focus", "hidden") == WITH_LINES
    module = module_in(packed)
    assert (module["status"], module["packed"], module["symbols"]) == ("ok", True, "lines")
    assert packed.stat().st_mode & 0o777 == 0o600


@both_kinds
def test_a_real_program_gives_the_same_answers_through_pipes(trace, flags):
    recorded = trace(["lua5.4", "-e", "t = {} for i = 1, 50000 do t[i % 999] = {i, 'x' .. i} end"])
    packed = decode("pack", *flags, "-", input=recorded.trace.read_bytes(), binary=True).stdout
    for question in ("report --histograms --threads --reallocs", "report --at peak",
                     "report --from peak", "timeline"):
        copy, original = (decode(*question.split(), "--json", "-", input=data).stdout
                          for data in (packed, recorded.trace.read_bytes()))
        assert without_slim_caveat(copy) == original
    assert len(packed) < recorded.trace.stat().st_size


def test_a_whole_copy_keeps_every_event_and_a_slim_one_says_that_it_does_not(trace, tmp_path):
    recorded = trace([install(tmp_path)]).trace
    assert decode("events", pack(recorded)).stdout == decode("events", recorded).stdout
    refusal = decode("events", pack(recorded, "--slim"), status=3)
    assert "is slim" in refusal.stderr and refusal.stdout == ""


def test_a_slim_copy_still_shows_a_double_free(trace):
    recorded = trace([compile_program("symbols/frees_twice.c", "-w")], status=-signal.SIGABRT).trace
    decode("pack", "--slim", recorded, "-o", recorded.with_name("slim"))
    misuse = report(recorded.with_name("slim"))["misuse"]
    assert [entry["kind"] for entry in misuse] == ["double_free"]
    assert misuse == report(recorded)["misuse"]


@both_kinds
def test_a_forked_child_needs_no_parent(trace, flags):
    recording = trace([compile_program("symbols/forks.c")])
    traces = recording.traces
    child, = [path for path in traces if report(path)["process"]["pid"] != recording.pid]
    expected = report(child)
    assert (expected.totals["live_bytes"], expected.totals["unmatched_frees"]) == (5007, 0)
    packed = pack(child, *flags)
    for path in traces:
        path.unlink()
    document = report(packed)
    assert [caveat["kind"] for caveat in document["caveats"]] == ["forked"] + ["slim"] * len(flags)
    del document["caveats"][1:]
    assert (document, document.warnings) == ({**expected, "trace": str(packed)}, "")


@both_kinds
def test_a_running_process_can_be_packed(tracer, tmp_path, flags):
    script = "io.open('ready', 'w'):close() for i = 1, 200000 do t = {{}} end io.read()"
    with tracer.start(["lua5.4", "-e", script], cwd=tmp_path, output="live.hst",
                      stdin=subprocess.PIPE):
        wait_until((tmp_path / "ready").exists, "the script to start")
        decode("pack", *flags, tmp_path / "live.hst", "-o", tmp_path / "packed")
    document = report(tmp_path / "packed")
    assert not document["complete"] and "damaged" not in document.warnings
    assert document.totals["allocations"] > 100 and document.totals["unmatched_frees"] == 0


def test_a_changed_module_gets_no_names_into_the_copy(trace, tmp_path):
    program = install(tmp_path / "bin")
    recorded = trace([program]).trace
    install(program.parent, "-O0")
    assert "has changed" in decode("pack", recorded, "-o", tmp_path / "packed").stderr
    assert frames_in(tmp_path / "packed") == UNNAMED
    decode("pack", "--strict", recorded, "-o", tmp_path / "strict", status=1)
    install(program.parent)
    assert frames_in(tmp_path / "packed") == WITH_LINES


def test_better_symbols_can_be_added_later(trace, tmp_path):
    program, twin = install(tmp_path / "bin"), install(tmp_path / "build")
    run(["strip", program])
    packed = pack(trace([program]).trace, "--slim")
    program.unlink()
    assert frames_in(packed) == UNNAMED
    decode("pack", "--debug-dir", twin.parent, packed, "-o", tmp_path / "again")
    twin.unlink()
    assert frames_in(tmp_path / "again") == WITH_LINES


def test_a_trace_is_not_packed_over_itself(trace, tmp_path):
    recorded = trace([install(tmp_path)]).trace
    before = recorded.read_bytes()
    assert decode("pack", "--slim", recorded, "-o", recorded, status=None).returncode != 0
    assert recorded.read_bytes() == before


def plain_payloads(packed, kind):
    data, at = packed.read_bytes(), 16
    while at < len(data):
        found, coding, _, _, _, size = struct.unpack_from("<BBHIQI", data, at)
        payload = data[at + 32:at + 32 + size]
        if found == kind:
            yield run(["zstd", "-d"], input=payload, binary=True).stdout if coding else payload
        at += 32 + size


def test_variables_are_packed_only_with_blocks_that_may_refer_to_them(trace, tmp_path):
    recorded = trace([install(tmp_path)]).trace
    assert b"kept\0" not in b"".join(plain_payloads(pack(recorded), 16))
    header = struct.pack("<BBHIQIII", 200, 0, 0, 0, 0, 0, 0, 0)
    with open(recorded, "ab") as file:
        file.write(header + struct.pack("<I", zlib.crc32(header)))
    repacked = pack(pack(recorded).rename(tmp_path / "once"))
    assert b"kept\0" in b"".join(plain_payloads(repacked, 16))
