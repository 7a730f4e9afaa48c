"""Names come only from a file that is proved to be the module, wherever that file is now."""

import os
import shutil
import socket
import urllib.request
import zlib

import pytest

from harness import compile_library, compile_program, decode, report, run, start, wait_until
from named_program import (BLOCK_BYTES, SOURCE, UNNAMED, WITH_LINES, frames_in, install, line_of,
                           module_in, own_frames, split_debug_file)


def crc_of(path):
    return f"{zlib.crc32(path.read_bytes()):08x}"


def change_one_byte(program):
    before = program.stat()
    data = program.read_bytes()
    program.write_bytes(data.replace(b"GCC: ", b"gCC: ", 1))
    os.utime(program, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert program.read_bytes() != data and program.stat().st_size == before.st_size


@pytest.fixture
def program(tmp_path):
    return install(tmp_path / "bin")


@pytest.mark.parametrize("is_changed", [False, True])
def test_reading_ahead_changes_no_name_and_no_warning(trace, tmp_path, is_changed):
    """The replay is long enough for the other thread to finish. --debug-dir turns that off."""
    built = tmp_path / "steady"
    shutil.copy(compile_program("library/steady.c"), built)
    recorded = trace([built, 500_000]).trace
    if is_changed:
        change_one_byte(built)
    (tmp_path / "empty").mkdir()

    ahead = decode("report", "--json", recorded)
    in_turn = decode("report", "--json", "--debug-dir", tmp_path / "empty", recorded)
    assert (ahead.stdout, ahead.stderr) == (in_turn.stdout, in_turn.stderr)
    assert ('"work"' in ahead.stdout, "has changed" in ahead.stderr) == (not is_changed, is_changed)


def test_an_unchanged_module_is_ok(trace, program):
    recorded = trace([program]).trace
    module = module_in(recorded, "--strict")
    assert module["build_id"] in run(["readelf", "-n", program]).stdout
    assert (module["status"], module["crc32"], module["symbols"], module["advice"]) == (
        "ok", crc_of(program), "lines", None)
    document = report(recorded, "--strict")
    assert (own_frames(document), document.warnings) == (WITH_LINES, "")
    assert document.site("inlined")["stack"][0]["file"] == str(SOURCE)
    assert module_in(recorded, name="[vdso]")["status"] == "unverified"


def test_one_changed_byte_is_caught(trace, program):
    recorded = trace([program]).trace
    before, old_crc = report(recorded), crc_of(program)
    change_one_byte(program)

    after = report(recorded)
    assert own_frames(after) == UNNAMED and after.totals == before.totals
    assert after.warnings.count("warning:") == 1
    for expected in old_crc, crc_of(program), "--debug-dir", "--trust-build-id":
        assert expected in after.warnings
    assert "names+0x" in decode("report", recorded, "--strict", status=1).stdout
    module = module_in(recorded, "--strict", status=1)
    assert (module["status"], module["crc32_now"]) == ("changed", crc_of(program))
    assert f"CRC was {old_crc}, is {crc_of(program)}" in decode("modules", recorded).stdout

    assert frames_in(recorded, "--debug-dir", program.parent) == UNNAMED
    assert frames_in(recorded, "--trust-build-id") == WITH_LINES


def test_another_build_is_never_trusted(trace, program, tmp_path):
    recorded = trace([program]).trace
    install(program.parent, "-O0")
    other = install(tmp_path / "other", "-O0")
    assert frames_in(recorded, "--trust-build-id", "--debug-dir", other.parent) == UNNAMED


@pytest.mark.parametrize("replace", [lambda path: None, os.mkfifo, os.mkdir,
                                     lambda path: os.symlink("/dev/zero", path),
                                     lambda path: os.symlink("/proc/self/maps", path)],
                         ids=["nothing", "fifo", "folder", "device", "proc"])
def test_what_is_no_regular_file_is_missing(trace, program, replace):
    recorded = trace([program]).trace
    program.unlink()
    replace(program)
    document = report(recorded)
    assert own_frames(document) == UNNAMED and document.warnings.count("is missing") == 1
    assert module_in(recorded)["status"] == "missing"


def test_a_moved_file_without_a_build_id_is_found_by_its_crc(trace, tmp_path):
    program = install(tmp_path / "bin", "-Wl,--build-id=none")
    recorded = trace([program]).trace
    moved = tmp_path / "archive/2024/renamed"
    os.renames(program, moved)
    document = report(recorded, "--debug-dir", tmp_path / "archive", "--strict")
    assert own_frames(document) == WITH_LINES and str(moved) in document.warnings
    change_one_byte(moved)
    assert frames_in(recorded, "--debug-dir", tmp_path / "archive") == UNNAMED


def test_a_sysroot_has_the_module_and_its_debug_file(trace, program, tmp_path):
    split_debug_file(program, tmp_path / "names.dbg")
    recorded = trace([program]).trace
    build_id = module_in(recorded)["build_id"]
    root = tmp_path / "root"
    os.renames(program, f"{root}{program}")
    os.renames(tmp_path / "names.dbg",
               root / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    install(program.parent, "-O0")

    document = report(recorded, "--sysroot", root, "--strict")
    assert (own_frames(document), document.warnings) == (WITH_LINES, "")
    assert module_in(recorded, "--sysroot", root)["status"] == "ok"


def test_a_stripped_recording_gives_the_same_report_with_the_unstripped_build(trace, program,
                                                                              tmp_path):
    plain = trace([program]).report()
    twin = install(tmp_path / "build")
    run(["strip", program])
    recorded = trace([program]).trace
    assert frames_in(recorded) == UNNAMED
    assert "--debug-dir" in module_in(recorded)["advice"]

    document = report(recorded, "--debug-dir", twin.parent)
    assert (document.sites, document.warnings) == (plain.sites, "")
    module = module_in(recorded, "--debug-dir", twin.parent)
    assert (module["symbol_file"], module["proof"]) == (str(twin), "build-id")


@pytest.mark.parametrize("folder", [".", ".debug"])
def test_a_debuglink_is_followed_only_to_the_file_with_its_crc(trace, tmp_path, folder):
    program = install(tmp_path / "bin", "-Wl,--build-id=none")
    debug_file = program.parent / folder / "symbols.dbg"
    split_debug_file(program, debug_file)
    run(["objcopy", f"--add-gnu-debuglink={debug_file}", program])
    recorded = trace([program]).trace
    assert frames_in(recorded) == WITH_LINES
    assert module_in(recorded)["proof"] == "debuglink"
    change_one_byte(debug_file)
    assert frames_in(recorded) == UNNAMED


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def serves(url):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).status == 200
    except OSError:
        return False


def test_debuginfod_supplies_the_debug_file(trace, program, tmp_path):
    split_debug_file(program, tmp_path / "served/names.debug")
    recorded = trace([program]).trace
    program.unlink()
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    client = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}

    with open(tmp_path / "log", "w") as log, start(
            ["debuginfod", "-p", port, "-d", tmp_path / "index", "-F", tmp_path / "served"],
            env={"LD_PRELOAD": compile_library("symbols/loopback_only.c")}, stdout=log, stderr=log):
        address = f"{url}/buildid/{module_in(recorded)['build_id']}/debuginfo"
        wait_until(lambda: serves(address), "debuginfod to index the file")
        assert frames_in(recorded) == UNNAMED
        assert frames_in(recorded, env=client) == WITH_LINES


def test_a_dead_debuginfod_is_given_up_with_one_warning(trace, program, tmp_path):
    run(["strip", program])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        client = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{deaf.getsockname()[1]}",
                  "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
        result = decode("modules", trace([program]).trace, env=client)
    assert result.stderr.count("no debuginfod server answers") == 1


def test_generated_code_is_named_by_a_perf_map(trace, tmp_path):
    recording = trace([compile_program("symbols/generates_code.c")])
    code = recording.stdout.strip()
    perf_map = tmp_path / f"root/tmp/perf-{recording.pid}.map"
    perf_map.parent.mkdir(parents=True)

    def name(path=recording.trace, arguments=("--sysroot", tmp_path / "root")):
        site, = [s for s in report(path, *arguments).sites if s["allocated_bytes"] == BLOCK_BYTES]
        return site["stack"][0]["function"]

    assert name() is None
    perf_map.write_bytes(f"\ufeff0x{code.upper()} 20 JS:*make a.js:1\r\n\r\nnoise\r\n".encode())
    assert name() == "JS:*make a.js:1"
    decode("pack", "--sysroot", tmp_path / "root", recording.trace, "-o", tmp_path / "packed")

    os.utime(perf_map, (0, 0))
    assert name() is None, "the map of an earlier process with this pid"
    perf_map.write_text(f"{code} 20 first\n{code} 40 second\n")
    assert name() is None, "the address was used twice"
    assert name(tmp_path / "packed", ()) == "JS:*make a.js:1"


def test_source_lines_are_shown_on_request(trace, tmp_path):
    source = shutil.copy(SOURCE, tmp_path / "names.c")
    os.utime(source, (0, 0))
    run(["gcc", "-g", "names.c", "-o", "names"], cwd=tmp_path)
    recorded = trace([tmp_path / "names"]).trace
    wanted = SOURCE.read_text().splitlines()[line_of("inlined") - 1].strip()
    assert wanted not in decode("report", recorded).stdout
    assert f"> {wanted}\n" in decode("report", "--source", recorded).stdout

    source.write_bytes(SOURCE.read_bytes().replace(b"\n", b"\r\n").replace(b"malloc", b"\x1b[2J"))
    os.utime(source, (2**32, 2**32))
    text = decode("report", "--source", recorded).stdout
    assert "(file is newer than the trace) return " in text
    assert "\x1b" not in text and "\r" not in text
    source.unlink()
    assert decode("report", "--source", recorded).stdout == decode("report", recorded).stdout
