import json
import os
import subprocess
import sys

import pytest
import typer.main

from ihcq_gui.cli.app import app, execute
from ihcq_gui.workflows.running import batch
from ihcq_gui.workflows.running.batch import Workers

COMMANDS = typer.main.get_command(app).commands


def test_every_command_takes_jobs_and_a_scheduler():
    for command in COMMANDS.values():
        assert {"--jobs", "--scheduler"} <= {name for each in command.params for name in each.opts}


@pytest.mark.parametrize("line", ["window --jobs 3", "suggest --jobs 3", "--jobs 3 score"])
def test_jobs_reach_the_batches_before_or_after_the_command(ihcq, study, monkeypatch, line):
    used, executor = set(), batch._executor
    monkeypatch.setattr(batch, "_executor", lambda workers: used.add(workers) or executor(workers))
    ihcq(*line.split(), study.path)
    assert used == {Workers(3)}


def test_the_window_gets_the_workers(monkeypatch):
    monkeypatch.setenv("DISPLAY", "unused")
    opened = []
    assert execute(["gui", "--scheduler", "address"], lambda *given: opened.append(given)) == 0
    assert opened == [([], Workers(None, "address"))]


def test_usage_is_written_as_in_the_manual(capsys):
    assert execute(["import", "--help"], print) == 0
    assert capsys.readouterr().out.startswith("Usage: ihcq import STUDY [SAMPLES] [OPTIONS]\n")


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere file names are always Unicode.")
@pytest.mark.parametrize(("command", "says"), [("analyse", "no study"), ("assess", "PYTHONUTF8=1")])
def test_a_name_that_the_locale_cannot_spell_gets_a_message(command, says, tmp_path):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    line = [sys.executable, "-m", "ihcq_gui", command, tmp_path / "Färbung.png", "--json"]
    done = subprocess.run(line, env=ascii_only, capture_output=True, check=False)
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, "Färbung" in error, says in error) == (2, True, True)
