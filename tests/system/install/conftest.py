import pytest
from harness import BUILD

from .support import install_and_move


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """The build under test, installed and then moved."""
    return install_and_move(BUILD, tmp_path_factory.mktemp("install"))
