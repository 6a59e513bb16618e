import signal
from pathlib import Path

import pytest

# A background job ignores Ctrl-C, and would pass that on to the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of real files beside the checkout; tests that ask for it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no folder of real files beside the checkout")
    return folder
