"""The Pythons that are tested, and ways to read their stacks."""

import pytest

from harness import PROGRAMS, compile_library
from zoo.rows import conda_prefix

SCRIPTS = PROGRAMS / "interpreters"
DEBIAN = "/usr/bin/python3"
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]

each_python = pytest.mark.parametrize("version", [
    "debian", *(pytest.param(version, marks=pytest.mark.slow) for version in VERSIONS)])


def python_of(version):
    return DEBIAN if version == "debian" else conda_prefix(f"python={version}") / "bin/python"


def extension():
    return compile_library("interpreters/extension.c")


def is_python(frame):
    return frame.get("language") == "python"


def script_frames(stack):
    return [(frame["function"], frame["line"]) for frame in stack if is_python(frame)]


def site_of_size(report, size):
    """The one site whose blocks all have this size."""
    sites = [site for site in report.sites if site["allocations"]
             and site["allocated_bytes"] == size * site["allocations"]]
    assert len(sites) == 1, f"{len(sites)} sites have blocks of {size} bytes"
    return sites[0]
