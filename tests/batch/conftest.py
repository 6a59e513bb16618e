import json
import os
import sys

import pytest
from plain_tk import methods_module
from typer.testing import CliRunner

from toolkit.cli import app


@pytest.fixture
def run(tmp_path, monkeypatch, caplog):
    """Run a command in this process, for its exit status and its JSON lines by input."""
    caplog.set_level("INFO", "toolkit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "toolkit.methods", methods_module())

    def run(command):
        result = CliRunner().invoke(app, [*command.split(), "--json"], catch_exceptions=False)
        lines = map(json.loads, result.stdout.splitlines())
        return result.exit_code, {line["input"].replace(os.sep, "/"): line for line in lines}

    return run
