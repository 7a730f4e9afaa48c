"""Fixtures for all system tests. harness/__init__.py shows how to write a test."""

import resource
import signal

import pytest

pytest.register_assert_rewrite("harness", "zoo.rows")

from harness import Tracer  # noqa: E402

# Many test programs crash on purpose.
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

# nohup and a shell's & ignore these, and every program under test would inherit that.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture
def tracer(tmp_path):
    return Tracer(tmp_path)


@pytest.fixture
def trace(tracer):
    """trace(command, depth=8, ...) runs a command under the library and gives a TracedRun."""
    return tracer.run


@pytest.fixture(scope="module")
def module_tracer(tmp_path_factory):
    """For a trace that the tests of one file share."""
    return Tracer(tmp_path_factory.mktemp("shared"))
