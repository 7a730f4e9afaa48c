"""What `meson install` leaves, after its prefix has been moved."""

import re

import pytest
from harness import ROOT, run

from .support import assert_does_the_main_job

pytestmark = pytest.mark.library


def test_a_moved_prefix_does_the_main_job(prefix, tmp_path):
    assert_does_the_main_job(prefix, tmp_path)


def test_pkg_config_and_the_decoder_agree_on_the_version(prefix):
    version = run(["pkg-config", "--modversion", prefix / "share/pkgconfig/heapscribe.pc"]).stdout
    assert run([prefix / "bin/heapscribe", "--version"]).stdout == f"heapscribe {version}"


def test_the_man_pages_are_clean(prefix):
    pages = [prefix / "share/man" / name for name in ("man1/heapscribe.1", "man3/heapscribe.h.3")]
    assert run(["mandoc", "-T", "lint", "-W", "warning", *pages]).stdout == ""


def test_each_function_of_the_header_has_a_man_page(prefix):
    header = (prefix / "include/heapscribe.h").read_text()
    functions = re.findall(r"^HEAPSCRIBE_INLINE (\w+ (\w+)\(.*\))", header, re.MULTILINE)
    assert len(functions) >= 6
    for prototype, name in functions:
        page = run(["mandoc", "-T", "ascii", prefix / f"share/man/man3/{name}.3"]).stdout
        assert prototype in re.sub(".\b", "", page)


def test_the_debian_package_asks_for_all_that_a_build_needs():
    rows = [line.split() for line in (ROOT / "scripts/packages.txt").read_text().splitlines()]
    needed = {name for row in rows if row[:1] == ["build"] for name in row[1:]}
    implied = {"gcc", "libc6-dev", "ninja-build", "pkg-config"}
    control = (ROOT / "packaging/debian/control").read_text()
    assert needed - implied - set(re.findall(r"^ ([\w.+-]+)", control, re.MULTILINE)) == set()
