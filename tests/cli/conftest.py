import json

import pytest

from ihcq_gui.cli.app import execute


@pytest.fixture
def ihcq(capfd):
    """Run a command with --json, check its exit code and return what it printed."""

    def run(*arguments, code=0):
        status = execute(
            [*map(str, arguments), "--json"], lambda *_: pytest.fail("opened a window")
        )
        printed = capfd.readouterr()
        assert status == code, printed.err
        assert "unexpectedly" not in printed.err
        return json.loads(printed.out, parse_constant=pytest.fail)

    return run
