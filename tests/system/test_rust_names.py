"""What a report calls the functions of a Rust program, however rustc has named them."""

import os
import re

import pytest
from harness import PROGRAMS, decode, run

pytestmark = pytest.mark.slow

# Only a nightly rustc takes the option that asks for the legacy mangling by name.
MANGLINGS = {"legacy": ["-Zunstable-options", "-Csymbol-mangling-version=legacy"],
             "v0": ["-Csymbol-mangling-version=v0"]}
PLAIN_PATH = re.compile(r"(\w+|\{\w+(#\d+)?\})(::(\w+|\{\w+(#\d+)?\}))*")


def record(trace, folder, *flags):
    variables = {name: os.environ.get(name) for name in ("HOME", "RUSTUP_HOME")}
    run(["rustc", *flags, PROGRAMS / "symbols/names.rs", "-o", folder / "names"],
        env={**variables, "RUSTC_BOOTSTRAP": 1})
    return trace([folder / "names"]).trace


def charged(path):
    """The functions that the report's rows begin with."""
    text = decode("report", "--by", "bytes", path).stdout
    return re.findall(r"% +[\d,]+  (\S+)  names\.rs", text)


@pytest.mark.parametrize("mangling", MANGLINGS)
@pytest.mark.parametrize("flags", [["-g"], ["-g", "-O"]], ids=" ".join)
def test_short_names_are_plain_paths(trace, tmp_path, mangling, flags):
    path = record(trace, tmp_path, *flags, *MANGLINGS[mangling])
    assert {"names::Cache::more", "names::Cache::fill", "names::Fill::fill"} <= set(charged(path))

    folded = decode("export", "--format", "folded", "--by", "bytes", "--no-skip-common-wrappers",
                    path).stdout
    names = {name for line in folded.splitlines() for name in line.rpartition(" ")[0].split(";")}
    assert {"std::slice::to_vec", "std::slice::sort_by"} <= names
    assert [name for name in names if "::" in name and not PLAIN_PATH.fullmatch(name)] == []


def test_the_standard_library_is_skipped_with_line_tables_alone(trace, tmp_path):
    path = record(trace, tmp_path, "-O", "-Cdebuginfo=line-tables-only")
    assert {"names::Cache::more", "names::Cache::fill", "names::Fill::fill"} <= set(charged(path))
