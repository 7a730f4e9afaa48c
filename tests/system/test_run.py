"""`heapscribe run`."""

import os
import shlex
import shutil
import signal
import struct
import tempfile
from pathlib import Path

import pytest
from harness import DECODER, LIBRARY, compile_program, decode, report, run, start

NOBODY = 65534


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The decoder and the library, as in an installation that has been moved."""
    return install(tmp_path_factory.mktemp("prefix"))


def install(folder):
    for name, source in (("bin", DECODER), ("lib", LIBRARY)):
        (folder / name).mkdir(parents=True)
        shutil.copy(source, folder / name)
    return folder


@pytest.fixture
def record(prefix, tmp_path):
    return lambda *words, **options: run([prefix / "bin/heapscribe", "run", *words], cwd=tmp_path,
                                         **options)


@pytest.fixture
def family():
    return compile_program("report/family.c")


def test_the_library_is_found_beside_the_decoder(prefix):
    assert run([prefix / "bin/heapscribe", "--library"]).stdout == f"{prefix}/lib/{LIBRARY.name}\n"


def test_the_last_line_can_be_typed(record, tmp_path, family):
    result = record("-o", "it's $x.hst", family)
    (line,) = result.stderr.splitlines()
    assert "wrote 4 traces" in line
    command = line.split("Next: heapscribe ")[1]
    output = run(["sh", "-c", f"{shlex.quote(str(DECODER))} {command}"], cwd=tmp_path).stdout
    assert "4 processes together" in output


def test_only_the_runs_own_traces_are_named(record, family, tmp_path):
    record(family, "once")
    assert "wrote 1 trace " in record(family, "again").stderr
    many = record("sh", "-c", "for i in 1 2 3 4 5 6 7 8 9 10 11 12 13; do /bin/true; done")
    words = many.stderr.split("Next: heapscribe ")[1].split()
    assert words[:2] == ["report", "--merge"]
    assert "14 processes together" in run([DECODER, *words], cwd=tmp_path).stdout


def test_flags_set_the_variables_and_nothing_else(record, prefix):
    result = record("--depth", "8", "--no-follow", "--paused", "--max-size=1G", "--log", "quiet",
                    "env", "-u", "HOME", env={"LD_PRELOAD": "libm.so.6"})
    variables = dict(line.split("=", 1) for line in result.stdout.splitlines())
    assert variables["LD_PRELOAD"] == f"{prefix}/lib/{LIBRARY.name}:libm.so.6"
    assert {name[11:]: value for name, value in variables.items()
            if name.startswith("HEAPSCRIBE_") and name != "HEAPSCRIBE_ROOT"} == {
        "DEPTH": "8", "FOLLOW": "0", "PAUSED": "1", "MAX_SIZE": "1G", "LOG": "quiet"}
    assert result.stderr == ""


def test_a_bad_setting_stops_the_run(record, tmp_path):
    assert "from 1 to 4096" in record("--depth", "0", "touch", "ran", status=2).stderr
    assert os.listdir(tmp_path) == []


def test_a_prefix_that_ld_preload_cannot_carry(tmp_path, family):
    decoder = install(tmp_path / "my tools:2") / "bin/heapscribe"
    for _ in range(2):
        run([decoder, "run", "-o", "out.hst", family, "heavy"], cwd=tmp_path,
            env={"TMPDIR": tmp_path})
        assert report(tmp_path / "out.hst").totals["peak_bytes"] == 900000


def test_the_exit_status_is_passed_on(record):
    record("sh", "-c", "exit 42", status=42)


def test_the_program_inherits_our_signal_state(record):
    def ignore_and_block():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    command = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    assert (record(*command, preexec_fn=ignore_and_block).stdout ==
            run(command, preexec_fn=ignore_and_block).stdout)


def test_a_signal_reaches_the_program_and_its_trace(prefix, tmp_path):
    command = [prefix / "bin/heapscribe", "run", "-o", "out.hst", "sh", "-c", "echo up; read x"]
    with start(command, cwd=tmp_path, stdin=-1) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM
    result = report(tmp_path / "out.hst")
    assert (result["complete"], result["ending"]["signal"]) == (False, signal.SIGTERM)


def test_the_signal_goes_to_the_last_image_in_place_of_a_torn_block(record, tmp_path):
    script = "exec sh -c 'printf torn >>out.$$.hst; kill -KILL $$'"
    assert "killed by SIGKILL" in record("-o", "out.hst", "sh", "-c", script,
                                         status=-signal.SIGKILL).stderr
    (last,) = tmp_path.glob("out.*.hst")
    assert report(tmp_path / "out.hst")["ending"]["kind"] == "exec"
    assert "was killed by SIGKILL" in decode(last).stdout


def test_an_earlier_run_is_replaced_with_its_children(record, tmp_path, family):
    record("-o", "out.1.hst", family, "another run")
    record("-o", "out.hst", family)
    os.link(tmp_path / "out.hst", tmp_path / "saved")
    record("-o", "out.hst", family, "heavy")
    assert sorted(os.listdir(tmp_path)) == ["out.1.hst", "out.hst", "saved"]
    assert report(tmp_path / "out.hst").totals["peak_bytes"] == 900000
    assert report(tmp_path / "saved").totals["peak_bytes"] == 42000


@pytest.mark.parametrize("output, message", [
    ("notes.txt", "It is not a trace"), ("link", "not a regular file"),
    ("absent/out.hst", "No such file"), ("absent/deeper/", "No such file"),
    ("fd:9", "not open")])
def test_an_output_that_will_not_do_stops_the_run(record, tmp_path, output, message):
    (tmp_path / "notes.txt").write_text("a day's work, and more than a header's worth")
    (tmp_path / "link").symlink_to("notes.txt")
    assert message in record("-o", output, "touch", "ran", status=3).stderr
    assert sorted(os.listdir(tmp_path)) == ["link", "notes.txt"]


def test_a_trace_can_go_down_a_pipe(record, family):
    data = record("-o", "-", family, "heavy", binary=True).stdout
    assert report("-", input=data).totals["peak_bytes"] == 900000


def test_a_program_that_cannot_run_gives_a_shells_status(record, tmp_path):
    (tmp_path / "plain").write_text("")
    (tmp_path / "orphan").write_text("#!/no/such/interpreter\n")
    (tmp_path / "orphan").chmod(0o755)
    assert "command not found" in record("no-such-program", status=127).stderr
    assert "Permission denied" in record("./plain", status=126).stderr
    assert "interpreter" in record("./orphan", status=127).stderr


def test_a_static_program_or_interpreter_is_named_as_the_reason(record, tmp_path):
    static = compile_program("report/family.c", "-static")
    (tmp_path / "script").write_text(f"#!{static}\n")
    (tmp_path / "script").chmod(0o755)
    for program in (static, "./script"):
        stderr = record(program, "heavy").stderr
        assert "statically linked" in stderr and "no trace was written" in stderr
    assert "its interpreter" in stderr


@pytest.mark.parametrize("offset, value, message", [
    (4, b"\x01", "32-bit"), (18, struct.pack("<H", 0xfeed), "another kind of machine")])
def test_a_program_for_another_machine_is_named_as_the_reason(record, tmp_path, family, offset,
                                                              value, message):
    data = Path(family).read_bytes()
    (tmp_path / "foreign").write_bytes(data[:offset] + value + data[offset + len(value):])
    (tmp_path / "foreign").chmod(0o755)
    assert message in record("./foreign", "heavy", status=None).stderr


def test_a_setuid_program_is_named_as_the_reason_if_it_goes_untraced(record, tmp_path, family):
    command = ["su", "--version"]
    if os.getuid() == 0:
        command = [shutil.copy(family, tmp_path / "setuid"), "heavy"]
        os.chown(command[0], NOBODY, -1)
        os.chmod(command[0], 0o4755)
    # Under no_new_privs, or on a nosuid mount, the bit does nothing and the program is traced.
    stderr = record(*command).stderr
    assert ("It is setuid" in stderr) == (list(tmp_path.glob("*.hst")) == [])


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file to another group")
def test_a_setgid_program_is_named_as_the_reason(record, tmp_path, family):
    program = shutil.copy(family, tmp_path / "setgid")
    os.chown(program, -1, NOBODY)
    os.chmod(program, 0o2755)
    stderr = record(program, "heavy").stderr
    assert ("It is setgid" in stderr) == (list(tmp_path.glob("*.hst")) == [])


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file a capability")
def test_file_capabilities_are_named_as_the_reason(family):
    # Revision 2, effective, with CAP_NET_BIND_SERVICE permitted.
    capability = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0)
    # Root gains nothing by it, so another user runs it, who cannot enter pytest's folders.
    with tempfile.TemporaryDirectory() as name:
        folder = install(Path(name))
        program = shutil.copy(family, folder / "capable")
        os.setxattr(program, "security.capability", capability)
        os.chown(folder, NOBODY, NOBODY)
        stderr = run([folder / "bin/heapscribe", "run", program, "heavy"], cwd=folder,
                     user=NOBODY, group=NOBODY, extra_groups=[]).stderr
        assert ("It has file capabilities" in stderr) == (list(folder.glob("*.hst")) == [])


def test_a_run_that_traces_nothing_says_why(record):
    assert "matched --only 'other'" in record("--only", "other", "true").stderr


def test_a_closing_slash_makes_the_folder(record, tmp_path):
    record("-o", "traces/", "true")
    assert len(list((tmp_path / "traces").glob("heapscribe.true.*.hst"))) == 1
