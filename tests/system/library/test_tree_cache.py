"""CRCs and unwind rules that one process leaves for the next are never stale."""

import os
import re
import shutil
import time
import zlib

from harness import CHECK_LIBRARY, decode_json

from .support import program

# The library trusts no file that changed less than two whole seconds ago.
SETTLED_SECONDS = 3.1


def crc_of_executable(trace):
    return int(decode_json("modules", trace)["modules"][0]["crc32"], 16)


def test_a_file_changed_between_two_runs_of_one_tree_gets_its_new_crc(trace, tmp_path):
    tool = tmp_path / "tool"
    tool.write_bytes(open(shutil.which("true"), "rb").read() + b"a")
    tool.chmod(0o755)
    before = zlib.crc32(tool.read_bytes())
    shutil.copy2(tool, tmp_path / "times")
    while time.time() < os.stat(tool).st_ctime + SETTLED_SECONDS:
        time.sleep(0.1)

    script = f"""
        for name in first second; do HEAPSCRIBE_OUTPUT=$name.hst {tool}; done
        printf b | dd of={tool} bs=1 seek={tool.stat().st_size - 1} conv=notrunc status=none
        touch -r {tmp_path}/times {tool}
        HEAPSCRIBE_OUTPUT=third.hst {tool}
        true
    """
    run = trace(["sh", "-c", script])
    crcs = [crc_of_executable(run.folder / f"{name}.hst") for name in ("first", "second", "third")]
    assert crcs == [before, before, zlib.crc32(tool.read_bytes())]
    assert crcs[2] != before


def test_stacks_from_another_processs_rules_are_exact(trace):
    hard_stacks = program("hard_stacks.cpp", "-O2")
    script = "".join(f"{hard_stacks} {scenario}; " for scenario in
                     ["with_alloca", "with_realignment", "with_signals"] * 2) + "true"
    run = trace(["sh", "-c", script], preload=[CHECK_LIBRARY], output="null")
    counts = re.findall(r"stack check: (\d+) compared, (\d+) mismatched", run.stderr)
    assert sum(int(compared) >= 2000 for compared, _ in counts) == 6
    assert {mismatched for _, mismatched in counts} == {"0"}
