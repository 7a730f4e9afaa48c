"""What the tests of the library's manners as a guest share."""

import json
import re

import pytest

from harness import LIBRARY, Report, decode, events, run

# A hung tracer may have every signal blocked. The harness ends it with SIGKILL after this long.
HANG_SECONDS = 20


def slow(*cases):
    """Marks parameters, each a value or a tuple of them, as too many for the ordinary suite."""
    return [pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.slow)
            for case in cases]


def unharmed(tracer, command, **options):
    return tracer.run_unharmed(command, timeout=HANG_SECONDS, **options)


def linked_to(name):
    """The linker's flag for a library that the program need not call, by its name or its path."""
    library = name if str(name).startswith("/") else f"-l:{name}"
    return f"-Wl,--no-as-needed,{library},--as-needed"


def reports_in(folder):
    """The report of each trace in the folder, from one run of the decoder."""
    lines = decode("report", "--json", folder).stdout.splitlines()
    return [Report(json.loads(line)) for line in lines]


def marks(trace):
    return [event["name"] for event in events(trace, "--no-stacks") if event["kind"] == "mark"]


def system_calls(folder, command, *, is_traced, env=None):
    """Runs under strace in an empty folder. Gives each thread's calls by name.

    The variables are set for the command only, since strace itself must not be traced.
    """
    variables = {"LD_PRELOAD": LIBRARY, **(env or {})} if is_traced else {}
    run(["strace", "-ff", "-qq", "-o", "calls",
         *(f"-E{name}={value}" for name, value in variables.items()), *command],
        cwd=folder, timeout=HANG_SECONDS)
    return [re.findall(r"(?m)^(\w+)\(", log.read_text()) for log in folder.glob("calls.*")]
