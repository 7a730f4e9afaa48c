"""Inputs that are too large to keep. Each is the same on every run."""

import random
from pathlib import Path


def _expression(dice: random.Random, depth: int) -> str:
    if depth == 0:
        return dice.choice(["count", "i", "sum", "items[i].key", str(dice.randrange(1, 99))])
    return f"({_expression(dice, depth - 1)} {dice.choice('+-*^|')} {_expression(dice, depth - 1)})"


def _statement(dice: random.Random, depth: int, callees: int) -> str:
    if depth == 0:
        call = f" + f{dice.randrange(callees)}(items, i)" if callees else ""
        return f"sum += {_expression(dice, dice.randrange(3))}{call};"
    body = " ".join(_statement(dice, dice.randrange(depth), callees) for _ in range(2))
    head = dice.choice([f"if ({_expression(dice, 1)} > sum)", "for (i = 0; i < count; i++)",
                        f"while (sum < {dice.randrange(999)})"])
    return f"{head} {{ {body} }}"


def c_source(folder: Path, functions: int) -> Path:
    dice = random.Random(functions)
    lines = ["struct item { int key; };"]
    for index in range(functions):
        lines.append(f"int f{index}(const struct item *items, int count) {{ int i = 0, sum = 0;")
        lines += [_statement(dice, 2, index) for _ in range(3)]
        lines.append("return sum; }")
    path = folder / f"functions{functions}.c"
    path.write_text("\n".join(lines) + "\n")
    return path


def xml_catalogue(folder: Path, items: int) -> Path:
    dice = random.Random(items)
    lines = ["<catalogue>"]
    for index in range(items):
        tags = "".join(f'<tag weight="{dice.randrange(100)}">t{dice.randrange(500)}</tag>'
                       for _ in range(dice.randrange(4)))
        lines.append(f'<item id="i{index}"><note>lot {dice.getrandbits(40)} &amp; more</note>'
                     f"{tags}</item>")
    path = folder / "catalogue.xml"
    path.write_text("\n".join(lines) + "\n</catalogue>\n")
    return path


def dot_graph(folder: Path, nodes: int) -> Path:
    dice = random.Random(nodes)
    edges = [f'n{dice.randrange(max(node - 30, 0), node)} -> n{node} [label="e{node}"];'
             for node in range(1, nodes)]
    path = folder / "graph.dot"
    path.write_text("digraph {\n" + "\n".join(edges) + "\n}\n")
    return path


def make_project(folder: Path, files: int) -> Path:
    """A folder in which `make` compiles that many small files."""
    project = folder / "project"
    project.mkdir(exist_ok=True)
    for index in range(files):
        (project / f"unit{index}.c").write_text(
            f"#include <string.h>\nint unit{index}(const char *s) {{ return strlen(s); }}\n")
    (project / "Makefile").write_text("all: $(patsubst %.c,%.o,$(wildcard *.c))\n")
    return project
