"""The archive of scripts/build-portable, on systems with an old glibc and nothing else."""

import contextlib
import fcntl
import functools
import json
import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from attach.support import attaches, only_child, running
from harness import BUILD, PROGRAMS, ROOT, compile_program, functions, run

pytestmark = pytest.mark.library

CHECK = ROOT / "scripts/check-portable"
COMPILER = BUILD / "portable/compiler"
SYSROOT = COMPILER / "x86_64-conda-linux-gnu/sysroot"
LOSSES = ("definitely_lost", "indirectly_lost", "possibly_lost")


def needs_archive(test):
    only_here = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is for x86-64")
    return pytest.mark.slow(only_here(test))


@contextlib.contextmanager
def preparing():
    """Gives a `run` that can reach the network. Tests in other processes wait meanwhile."""
    with open(BUILD / "portable.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield functools.partial(run, env={**os.environ, "HS_BUILD_DIR": BUILD}, timeout=1800)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has the unpacked archive, and programs built for glibc 2.28. Each system sees it."""
    folder = tmp_path_factory.mktemp("portable")
    (folder / "any where").mkdir()
    with preparing() as prepare:
        archive = prepare([ROOT / "scripts/build-portable"]).stdout.strip()
        run(["tar", "-xf", archive, "--strip-components=1", "-C", folder / "any where"])
        # Debian 11 has the C++ runtime of gcc 10.
        if not (COMPILER / "bin/x86_64-conda-linux-gnu-g++").exists():
            prepare(["micromamba", "create", "-y", "-p", COMPILER, "-c", "conda-forge",
                     "sysroot_linux-64=2.28", "gxx_impl_linux-64=10"])
    shutil.copy(folder / "any where/lib/libheapscribe.so", folder)
    return folder


def build(folder, source, *flags):
    compiler = "g++" if source.endswith(".cpp") else "gcc"
    output = folder / (Path(source).stem + (".so" if "-shared" in flags else ""))
    if not output.exists():
        run([COMPILER / f"bin/x86_64-conda-linux-gnu-{compiler}", "-g", "-O1", "-fno-builtin",
             "-fPIC", PROGRAMS / "portable" / source, *flags, "-o", output])
    return output


def launcher(system, folder):
    if system == "2.28":
        # glibc, the C++ runtime that the program needs, and not even a shell.
        runtime = [word for name in ("libstdc++.so.6", "libgcc_s.so.1")
                   for word in ("--ro-bind", COMPILER / "lib" / name, f"/usr/lib64/{name}")]
        return ["bwrap", "--unshare-pid", "--ro-bind", SYSROOT / "lib64", "/lib64", *runtime,
                "--proc", "/proc", "--bind", folder, folder]
    return [ROOT / "scripts/in-root", "--bind", folder, system]


class System:
    def __init__(self, name, folder):
        self.name = name
        self.folder = folder
        self.heapscribe = folder / "any where/bin/heapscribe"
        if name != "2.28":
            with preparing() as prepare:
                prepare([*launcher(name, folder), "true"])

    def run(self, *command, variables=(), **options):
        if self.name == "2.28":
            setting = [word for each in variables for word in ("--setenv", *each.split("=", 1))]
        else:
            setting = ["env", *variables]
        return run([*launcher(self.name, self.folder), *setting, *command],
                   env={"HS_BUILD_DIR": BUILD}, **options)

    def record(self, name, *command):
        trace = self.folder / f"{name}-{self.name}.hst"
        self.run(self.heapscribe, "run", "--snapshot", "exit", "-o", trace, "--", *command)
        return trace

    def decode(self, command, trace):
        result = self.run(self.heapscribe, command, "--json", "--strict", trace)
        assert result.stderr == ""
        return json.loads(result.stdout)


@pytest.fixture(params=["2.28", "bullseye"])
def old(request, folder):
    return System(request.param, folder)


def assert_workers_are_understood(system, trace):
    report = system.decode("report", trace)
    assert report["complete"]
    assert [site for site in report["sites"] if site["cut"]] == []
    churned = [site for site in report["sites"] if functions(site)[0] == "churn"]
    assert sum(site["allocations"] for site in churned) == 4 * 20000 * 2

    leaks = system.decode("leaks", trace)
    assert leaks["snapshot"]["blind_spot"] is None
    [lost] = [site for site in leaks["sites"] if site["kind"] in LOSSES]
    assert (lost["kind"], lost["blocks"], lost["bytes"]) == ("definitely_lost", 4, 4 * 1234)
    assert functions(lost)[:2] == ["lose", "work"]
    assert lost["stack"][0]["line"] == 16
    assert "/libc" in lost["stack"][-1]["module"], "the stack goes on to clone"
    assert "start_thread" in functions(lost) or "libpthread" not in str(lost["stack"])


@needs_archive
def test_a_threaded_program_is_recorded_and_its_leak_is_found(old, folder):
    assert_workers_are_understood(old, old.record("own", build(folder, "workers.cpp", "-pthread")))


@needs_archive
@pytest.mark.parametrize("recorder, reader", [("bullseye", "trixie"), ("trixie", "bullseye")])
def test_a_trace_decodes_on_another_system(folder, recorder, reader):
    recorder, reader = System(recorder, folder), System(reader, folder)
    trace = recorder.record("sent", build(folder, "workers.cpp", "-pthread"))
    packed = trace.with_suffix(".packed.hst")
    recorder.run(recorder.heapscribe, "pack", "-o", packed, trace)
    assert_workers_are_understood(reader, packed)

    # Unpacked, it lacks only the names in the other system's libraries.
    result = reader.run(reader.heapscribe, "leaks", trace)
    assert re.search(r"lose +workers.cpp:16", result.stdout)


@needs_archive
def test_the_library_alone_records_and_offers_nothing_of_libpthread_or_libdl(old, folder):
    library = build(folder, "probing_library.c", "-shared")
    program = build(folder, "probing_host.c", library)
    trace = folder / f"alone-{old.name}.hst"
    traced = old.run(program, variables=[f"LD_PRELOAD={folder}/libheapscribe.so",
                                         f"HEAPSCRIBE_OUTPUT={trace}"])
    assert traced.stdout == old.run(program).stdout == "pthread_create 0, dlclose 0\n"
    assert 4321 in [site["live_bytes"] for site in old.decode("report", trace)["sites"]]


@needs_archive
def test_a_warning_says_what_failed(old, folder):
    program = build(folder, "probing_host.c", build(folder, "probing_library.c", "-shared"))
    traced = old.run(program, variables=[f"LD_PRELOAD={folder}/libheapscribe.so",
                                         f"HEAPSCRIBE_OUTPUT={program}/below.hst"])
    assert "Not a directory" in traced.stderr


def record_plugin(system, function):
    plugin = build(system.folder, "threads_plugin.c", "-shared", "-pthread", "-Wl,-z,nodelete")
    host = build(system.folder, "plugin_host.c", "-ldl")
    assert "libpthread" not in run(["readelf", "--dynamic", host]).stdout
    trace = system.record(function, host, plugin, function)
    report = system.decode("report", trace)
    churned = [site for site in report["sites"] if functions(site)[0] == "churn"]
    assert sum(site["allocations"] for site in churned) == 400000
    assert sum(site["live_bytes"] for site in churned) == 0
    return trace


@needs_archive
def test_threads_are_followed_when_a_plugin_brings_libpthread(old):
    events = old.run(old.heapscribe, "events", "--json", record_plugin(old, "join_a_thread"))
    assert events.stdout.count('"thread_end"') == 1


@needs_archive
def test_a_thread_that_passes_the_hook_by_is_stopped_for_a_snapshot(old):
    leaks = old.decode("leaks", record_plugin(old, "leave_a_c11_thread"))
    assert leaks["snapshot"]["threads"] == 2
    assert [site for site in leaks["sites"] if site["kind"] in LOSSES] == []


@needs_archive
@attaches
def test_attaching_from_outside_to_a_process_on_glibc_2_28(folder):
    system = System("2.28", folder)
    program = build(folder, "../attach/subject.c", "-D_GNU_SOURCE", "-pthread", "-ldl")
    with running(folder, *launcher("2.28", folder), program, "starts_threads") as target:
        pid = only_child(only_child(target.pid))
        run([system.heapscribe, "attach", "--background", "-o", target.trace, pid])
        target.finish(b"\n")
    assert target.report().allocated_by("work")["allocations"] == 5000


@needs_archive
def test_no_file_of_the_archive_needs_more_than_glibc_2_28(folder):
    run([CHECK, "2.28", folder / "any where"])
    # The loader has the last word, also on symbols that have no version.
    system = System("2.28", folder)
    system.run(system.heapscribe, "--version",
               variables=["LD_BIND_NOW=1", f"LD_PRELOAD={folder}/libheapscribe.so",
                          f"HEAPSCRIBE_OUTPUT={folder}/version.hst"])
    assert (folder / "version.hst").exists()


@needs_archive
def test_the_archive_has_a_licence_for_each_library(folder):
    licences = folder / "any where/share/licenses/heapscribe"
    rows = re.findall(r"^\| (\S+) \| \d.* \| (.*) \| (.*) \|$",
                      (licences / "README.md").read_text(), re.MULTILINE)
    bundled = {path.name for path in (folder / "any where/lib/heapscribe").iterdir()}
    assert {file for _, _, file in rows} == bundled | {"linked in"}
    for project, licence, _ in rows:
        texts = [path.read_text() for path in (licences / project).rglob("*") if path.is_file()]
        assert any("copyright" in text.lower() for text in texts), project
        assert "GPL" not in licence or any("sha256" in text for text in texts), project


@pytest.mark.parametrize("flags, glibc, complaint", [
    ((), "2.2", r"needs GLIBC_2\.[\d.]+, which is beyond glibc 2\.2: .*__libc_start_main"),
    (("-Wl,--no-as-needed", "-lzstd"), "2.999", r"needs libzstd\.so\.1, which is not in"),
    (("-Wl,-rpath,/opt/lib",), "2.999", "looks for libraries in /opt/lib"),
])
def test_the_check_refuses_a_file_that_needs_more(tmp_path, flags, glibc, complaint):
    shutil.copy(compile_program("install/marked.c"), tmp_path / "plain")
    run([CHECK, "2.999", tmp_path])
    shutil.copy(compile_program("install/marked.c", *flags), tmp_path / "needy")
    assert re.search(f"needy' {complaint}", run([CHECK, glibc, tmp_path], status=1).stderr)
