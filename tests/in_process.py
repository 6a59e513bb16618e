"""Running a command with no new process. Its messages reach `caplog`, and its errors are raised."""

from typer.testing import CliRunner

from toolkit.cli import app


def tk(command, status=0):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout
