"""Building the last commit from scratch, as users and distributions do."""

import os
import platform

import pytest
from harness import BUILD, ROOT, run

from .support import assert_does_the_main_job, install_and_move

pytestmark = [pytest.mark.slow, pytest.mark.library]

BUILD_TIMEOUT_SECONDS = 1800


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone") / "with a space"
    run(["git", "clone", ROOT.as_uri(), folder])
    return folder


def configure(source, build, *options, **how):
    return run(["meson", "setup", build, source, "-Doptimization=0", *options], **how)


def compile_all(build):
    run(["ninja", "-C", build, f"-j{len(os.sched_getaffinity(0))}"], timeout=BUILD_TIMEOUT_SECONDS)


def packages_without(name, folder):
    """Variables under which meson finds every installed package but one."""
    folder.mkdir()
    for place in run(["pkg-config", "--variable=pc_path", "pkg-config"]).stdout.strip().split(":"):
        for entry in os.scandir(place) if os.path.isdir(place) else []:
            if entry.name != f"{name}.pc" and not (folder / entry.name).exists():
                (folder / entry.name).symlink_to(entry.path)
    return {"PKG_CONFIG_LIBDIR": folder, "CMAKE": "false"}


def test_a_clone_installs_without_cmocka(clone, tmp_path):
    build = tmp_path / "build"
    configure(clone, build, "--prefix", tmp_path / "first", "--libdir=lib64/private",
              env=packages_without("cmocka", tmp_path / "pkgconfig"))
    compile_all(build)
    assert not (build / "tests").exists()

    run(["meson", "install", "-C", build])
    build.rename(tmp_path / "out of reach")
    assert_does_the_main_job((tmp_path / "first").rename(tmp_path / "second"), tmp_path)


def test_asking_for_the_tests_needs_cmocka(clone, tmp_path):
    result = configure(clone, tmp_path / "build", "-Dtests=true", status=1,
                       env=packages_without("cmocka", tmp_path / "pkgconfig"))
    assert 'Dependency "cmocka" not found' in result.stdout


def test_a_release_archive_installs(clone, tmp_path):
    configure(clone, tmp_path / "dist")
    run(["meson", "dist", "-C", tmp_path / "dist", "--no-tests", "--formats=gztar"])
    [archive] = tmp_path.glob("dist/meson-dist/*.tar.gz")
    run(["tar", "-xf", archive], cwd=tmp_path)
    [source] = tmp_path.glob("heapscribe-*")

    configure(source, tmp_path / "build", "-Dtests=false")
    compile_all(tmp_path / "build")
    assert_does_the_main_job(install_and_move(tmp_path / "build", tmp_path), tmp_path)


def test_a_missing_static_library_is_explained(clone, tmp_path):
    # The compiler's own folders cannot be hidden, so ask for a library that is in none.
    source = tmp_path / "source"
    run(["cp", "-r", clone, source])
    recipe = source / "preload/meson.build"
    recipe.write_text(recipe.read_text().replace("'zstd': zstd", "'absent': zstd"))
    output = configure(source, tmp_path / "build", status=1).stdout
    assert "libabsent.a is missing" in output and "docs/install.md" in output


@pytest.mark.parametrize("has_native_decoder", [True, False])
def test_a_cross_build_never_runs_what_it_builds(clone, tmp_path, has_native_decoder):
    machine, build = platform.machine(), tmp_path / "build"
    (tmp_path / "cross.ini").write_text(
        "[binaries]\nc = 'gcc'\nar = 'ar'\nstrip = 'strip'\npkgconfig = 'pkg-config'\n"
        "[properties]\nneeds_exe_wrapper = true\n"
        f"[host_machine]\nsystem = 'linux'\ncpu_family = '{machine}'\ncpu = '{machine}'\n"
        "endian = 'little'\n")
    # echo stands for a decoder of another version.
    native = BUILD / "decoder/heapscribe" if has_native_decoder else "/bin/echo"
    (tmp_path / "native.ini").write_text(f"[binaries]\nheapscribe = '{native}'\n")

    output = configure(clone, build, "-Dtests=false", "--cross-file", tmp_path / "cross.ini",
                       "--native-file", tmp_path / "native.ini").stdout
    assert ("heapscribe.1 is left out" in output) != has_native_decoder
    if has_native_decoder:
        run(["ninja", "-C", build, "packaging/heapscribe.1"])
        assert ".SH COMMANDS" in (build / "packaging/heapscribe.1").read_text()
        assert not (build / "decoder/heapscribe").exists()
