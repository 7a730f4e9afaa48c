"""Asks our resolver and llvm-symbolizer about the same addresses, and compares the answers.

Run as a program, it prints the agreement on every call in the files that it is given.
"""

import json
import os
import re
import sys
from collections import namedtuple

from harness import DECODER, run

SYMBOLIZE = DECODER.parents[1] / "tests/tools/symbolize"
Frame = namedtuple("Frame", "function file line")


def return_addresses(path):
    listing = run(["objdump", "-d", "-w", path]).stdout
    calls = re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(?:call|bl)", listing, re.MULTILINE)
    return [int(address, 16) + len(code.split()) for address, code in calls]


def ask(path, addresses, *debug_dirs, kind="r"):
    """Gives our frames for each address, and our warnings."""
    result = run([SYMBOLIZE, path, *debug_dirs],
                 input="".join(f"{kind} {address:x}\n" for address in addresses))
    answers = [[]]
    for line in result.stdout.split("\n")[:-1]:
        if line:
            function, file, number = line.split("\t")
            answers[-1].append(Frame(function, file, int(number)))
        else:
            answers.append([])
    assert len(answers) == len(addresses) + 1
    return answers[:-1], result.stderr


def ask_llvm(path, addresses):
    result = run(["llvm-symbolizer", "--output-style=JSON", "--functions=short", f"--obj={path}"],
                 input="".join(f"{address - 1:#x}\n" for address in addresses))
    return [[Frame(frame["FunctionName"], frame["FileName"], frame["Line"])
             for frame in json.loads(line)["Symbol"]] for line in result.stdout.splitlines()]


def same_file(ours, theirs):
    # llvm-symbolizer 14 puts a relative compilation directory before itself: ./io/./io/read.c.
    theirs = re.sub(r"^(\./.+)/\1/", r"\1/", theirs)
    return os.path.normpath(ours) == os.path.normpath(theirs)


def same_function(ours, theirs):
    """Theirs is the bare name. Template arguments and Rust's closures are spelled differently."""
    bare = re.match(r"operator|\{closure|[^<]*", theirs)[0].replace("{closure", "closure")
    return bool(ours) == bool(theirs) and bare in ours


def agree(ours, theirs):
    if len(ours) != len(theirs):
        return False
    # Without a line, llvm-symbolizer takes the file from the nearest STT_FILE symbol.
    places = all(a.line == b.line and (same_file(a.file, b.file) or not a.file and not b.line)
                 for a, b in zip(ours, theirs))
    # The outermost name comes from the symbol table, where it may be any of several aliases.
    return places and all(same_function(a.function, b.function)
                          for a, b in zip(ours[:-1], theirs[:-1]))


def disagreements(path, addresses, ours):
    return [(hex(address), a, b) for address, a, b in
            zip(addresses, ours, ask_llvm(path, addresses), strict=True) if not agree(a, b)]


def main():
    for path in sys.argv[1:]:
        addresses = return_addresses(path)
        ours, warnings = ask(path, addresses)
        differing = disagreements(path, addresses, ours)
        print(f"{path}: {len(addresses)} calls, {sum(bool(a[0].line) for a in ours)} with lines, "
              f"{sum(len(a) > 1 for a in ours)} inlined, {len(differing)} differ")
        for address, a, b in differing[:3]:
            print(f"  {address}", f"ours {a}", f"llvm {b}", sep="\n    ")
        print(warnings, end="")


if __name__ == "__main__":
    main()
