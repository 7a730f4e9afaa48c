"""The command line, and inputs and outputs that are not as they should be."""

import os
import pty
import resource
import shutil
import signal
import struct
import subprocess
import zlib

import pytest
from harness import DECODER, compile_library, compile_program, decode, report, run


@pytest.fixture(scope="module")
def known(module_tracer):
    return module_tracer.run([compile_program("report/known.c")]).trace


@pytest.mark.parametrize("arguments, message", [
    (["reprot"], "Did you mean 'report'?"),
    (["--verison"], "Did you mean '--version'?"),
    (["report", "--jsno", "x.hst"], "Did you mean --json?"),
    (["report", "--supp=x", "x.hst"], "Did you mean --suppressions?"),
    (["report", "x.hst", "--top"], "--top needs a value"),
    (["report", "--top", "-1", "x.hst"], "bad value '-1' for --top"),
    (["report", "--by", "size", "x.hst"], "peak, live, allocations, bytes, temporary"),
    (["report"], "needs TRACE"),
    (["events", "a.hst", "b.hst"], "'b.hst' is one argument too many"),
    ([], "Usage:")])
def test_wrong_usage_says_what_would_be_right(arguments, message):
    result = decode(*arguments, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_a_trace_alone_means_report(known):
    assert decode(known).stdout == decode("report", known).stdout
    assert decode("--json", known).stdout == decode("report", known, "--json").stdout


def newer_version(data):
    header = data[:8] + struct.pack("<I", 99)
    return header + struct.pack("<I", zlib.crc32(header)) + data[16:]


@pytest.mark.parametrize("change, message", [
    (lambda data: b"", "empty"),
    (lambda data: b"#!/bin/sh\n" * 10, "not a"),
    (newer_version, "version"),
    (lambda data: data[:9] + b"\xff" + data[10:], "damaged")])
def test_a_file_that_cannot_be_read_says_why(known, tmp_path, change, message):
    path = tmp_path / "input"
    path.write_bytes(change(known.read_bytes()))
    for command in ("report", "events"):
        result = decode(command, "input", cwd=tmp_path, status=3)
        assert message in result.stderr and "'input'" in result.stderr
        assert result.stdout == ""


def test_no_trace_is_an_error(known, tmp_path):
    assert "No such file" in decode("report", tmp_path / "none.hst", status=3).stderr
    assert "no trace in the folder" in decode("report", tmp_path, status=3).stderr
    one_of_two = decode("report", "--json", tmp_path / "none.hst", known, status=3)
    assert len(one_of_two.stdout.splitlines()) == 1


@pytest.mark.parametrize("change, message", [
    (lambda data: data[:-3], "cut short"),
    (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "damaged")])
def test_what_precedes_damage_is_reported(known, tmp_path, change, message):
    path = tmp_path / "input.hst"
    path.write_bytes(change(known.read_bytes()))
    result = report(path)
    assert message in result.warnings
    assert not result["complete"]
    assert result.totals["peak_bytes"] == 1003005
    assert "incomplete" in decode("report", "--strict", path, status=1).stderr


def test_standard_input_reads_as_the_file_does(known):
    piped = report("-", input=known.read_bytes())
    assert {**piped, "trace": None} == {**report(known), "trace": None}


def test_one_changed_byte_in_a_module_is_caught(trace, tmp_path):
    plugin = tmp_path / "libplugin.so"
    shutil.copy(compile_library("report/plugin.c", "-DNAME=first", "-DSIZE=1111"), plugin)
    traced = trace([compile_program("report/plugin_host.c"), plugin])
    before = traced.report("--strict")
    assert before.site("first")["live_bytes"] == 1111

    status, data = plugin.stat(), plugin.read_bytes()
    plugin.write_bytes(data.replace(b"a label to change", b"A label to change"))
    os.utime(plugin, ns=(status.st_atime_ns, status.st_mtime_ns))

    after = traced.report()
    assert after.totals == before.totals
    assert after.sites_under("first") == []
    assert after.warnings.count("warning:") == 1
    for content in (data, plugin.read_bytes()):
        assert f"{zlib.crc32(content):08x}" in after.warnings
    assert "libplugin.so+0x" in decode("report", "--strict", traced.trace, status=1).stdout
    assert traced.report("--trust-build-id").site("first")["live_bytes"] == 1111

    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/libplugin.so").write_bytes(data)
    assert traced.report("--debug-dir", tmp_path / "saved").sites == before.sites


def test_plugins_that_take_turns_at_one_address_keep_their_own_blocks(trace):
    first = compile_library("report/plugin.c", "-DNAME=first", "-DSIZE=1111")
    other = compile_library("report/plugin.c", "-DNAME=other", "-DSIZE=2222")
    traced = trace([compile_program("report/plugin_host.c"), first, other, first])
    assert len(set(traced.stdout.split())) == 1

    result = traced.report()
    assert (result.site("first")["allocations"], result.site("first")["live_bytes"]) == (2, 2222)
    assert (result.site("other")["allocations"], result.site("other")["live_bytes"]) == (1, 2222)
    assert "stdio buffer" in [site["runtime"] for site in result.sites]


def test_an_output_is_replaced_only_by_a_whole_one(known, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    output = tmp_path / "out"
    output.write_text("earlier")
    output.chmod(0o640)
    failed = decode("events", known, "-o", output, status=3, preexec_fn=limit_file_size)
    assert "File too large" in failed.stderr
    decode("events", tmp_path / "none.hst", "-o", output, status=3)
    assert output.read_text() == "earlier"
    assert os.listdir(tmp_path) == ["out"]

    (tmp_path / "link").symlink_to("out")
    decode("events", known, "-o", tmp_path / "link")
    assert output.read_text() == decode("events", known, "-o", "-").stdout
    assert (tmp_path / "link").is_symlink() and output.stat().st_mode & 0o777 == 0o640


def test_the_input_is_never_overwritten(known, tmp_path):
    copy = shutil.copy(known, tmp_path / "copy.hst")
    assert "It is the input" in decode("report", copy, "-o", copy, status=3).stderr
    assert "It is the input" in decode("report", tmp_path, "-o", copy, status=3).stderr
    assert copy.read_bytes() == known.read_bytes()


def test_a_fifo_is_written_in_place(known, tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        decode("report", "--by", "peak", "--top", "1", known, "-o", fifo)
        assert "peak heap" in reader.read()
    assert fifo.is_fifo()


def test_a_closed_pipe_ends_the_command_quietly(known):
    reader, writer = os.pipe()
    os.close(reader)
    result = decode("events", known, stdout=writer, status=-signal.SIGPIPE)
    os.close(writer)
    assert result.stderr == ""


@pytest.mark.parametrize("no_color, colored", [(None, True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_is_refused(known, no_color, colored):
    master, slave = pty.openpty()
    run([DECODER, "report", "--by", "peak", "--top", "1", known], stdout=slave,
        stderr=subprocess.DEVNULL, env={"NO_COLOR": no_color, "TERM": "xterm"})
    output = os.read(master, 65536)
    os.close(master)
    os.close(slave)
    assert output and (b"\033[" in output) == colored
