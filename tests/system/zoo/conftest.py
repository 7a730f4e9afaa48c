from pathlib import Path

import pytest

pytest.register_assert_rewrite("zoo.rows")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.library)
