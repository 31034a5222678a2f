"""Fixtures."""

import pytest

from sizes import SEED


@pytest.fixture
def report(capsys, request):
    """Prints figures, also for a test that passes."""

    def report(*lines):
        with capsys.disabled():
            print(f"\n{request.node.name}, seed {SEED}", *lines, sep="\n  ")

    return report
