import contextlib

import pytest

from .support import puppet_of


@pytest.fixture
def new_puppet(tracer):
    """new_puppet(sample="1M", ...) gives a running Puppet, which ends with the test."""
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(puppet_of(tracer, **settings))


@pytest.fixture
def puppet(new_puppet):
    return new_puppet()
