"""The commands that fill and analyse a study."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ihcq_gui.cli.console import Output, finish, progress_bars
from ihcq_gui.cli.options import Json, Labels, StudyPath
from ihcq_gui.workflows.running.batch import ALL_CORES, Workers

_SAMPLES_HELP = "A sample sheet, or a folder of images."


def run(
    samples: Annotated[Path, Argument(metavar="SAMPLES", help=_SAMPLES_HELP)],
    out: Annotated[Path, Option(metavar="STUDY", help="The study to create or extend.")],
    labels: Labels = None,
    as_json: Json = False,
    workers: Workers = ALL_CORES,
) -> None:
    """Go from a sample sheet to a protocol in one run.

    It imports, analyses, trains, scores and finds the windows, redoing only what has changed.
    """
    from ihcq_gui.cli.outputs.pipeline import run_output
    from ihcq_gui.cli.outputs.study import failures_of
    from ihcq_gui.workflows.protocol import pipeline
    from ihcq_gui.workflows.samples.importing import import_sheets

    study = import_sheets(out, samples, labels).study
    with progress_bars() as progress:
        results = pipeline.run(study, workers=workers, progress=progress)
    finish(run_output(study, results), as_json, failures_of(results.analysis))


def import_(
    path: StudyPath,
    samples: Annotated[Path | None, Argument(metavar="SAMPLES", help=_SAMPLES_HELP)] = None,
    labels: Labels = None,
    as_json: Json = False,
) -> None:
    """Create a study, or add samples and labels to one."""
    from ihcq_gui.workflows.samples.importing import import_sheets

    totals = import_sheets(path, samples, labels)
    text = f"{totals.study.path.name} has {totals.samples} samples and {totals.labels} labels."
    finish(Output({"samples": totals.samples, "labels": totals.labels}, [text]), as_json)


def analyse(path: StudyPath, as_json: Json = False, workers: Workers = ALL_CORES) -> None:
    """Measure the images that are new or have changed."""
    from ihcq_gui.cli.outputs.study import analysis_output, failures_of, of_study
    from ihcq_gui.study.file import Study
    from ihcq_gui.workflows.measurement import analysing

    study = Study.open(path)
    with progress_bars() as progress:
        analysis = analysing.analyse(study, workers=workers, progress=progress)
    finish(of_study(study, analysis_output(analysis)), as_json, failures_of(analysis))
