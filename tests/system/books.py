"""tests/programs/analyses/books.c, and the figures that follow from its source."""

from harness import PROGRAMS, compile_program

SOURCE = PROGRAMS / "analyses/books.c"
PEAK = 100 * 1000 + 5_000_000
LIVE = 5 * 3000 + 39 * 1000 + 7 + 11
ALLOCATIONS = 100 + 1 + 10 + 1 + 1


def record(tracer, *arguments, **options):
    return tracer.run([compile_program(SOURCE, "-w", "-O0"), *arguments], **options)


def line_name(frame):
    """The name in the "line:" comment on the frame's line."""
    return SOURCE.read_text().splitlines()[frame["line"] - 1].split("line: ")[1].split()[0]
