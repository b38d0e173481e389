"""The tissue maps of a study's samples, as pictures and as a table of their shares."""

import operator
from dataclasses import astuple
from functools import partial
from pathlib import Path

from ihcq_gui.analysis.tissue_maps.result import CLASSES
from ihcq_gui.progress import Progress
from ihcq_gui.sheets.writer import write_table
from ihcq_gui.study.file import Study
from ihcq_gui.study.samples import load_samples
from ihcq_gui.workflows.destinations import Written, sample_stems, sparing_inputs
from ihcq_gui.workflows.running.batch import Failure, Workers, map_in_order
from ihcq_gui.workflows.tissue_maps.maps import dab_classifier, map_image


def export_maps(
    study: Study, folder: Path, *, remove_dab: bool, workers: Workers, progress: Progress
) -> Written:
    """Write what `map_images` writes of a file, for each sample, and `composition.csv`."""
    with study.reading() as db:
        samples = load_samples(db)
    classifier, sheet = dab_classifier(study) if remove_dab else None, folder / "composition.csv"
    stems = sample_stems(samples)
    calls = [
        partial(map_image, classifier, each.source, folder.absolute(), stem)
        for each, stem in zip(samples, stems, strict=True)
    ]
    rows, failures, mapped = [], [], set()
    with sparing_inputs(study, sheet):
        results = map_in_order(operator.call, calls, "Mapping", workers, progress)
        for sample, stem, result in zip(samples, stems, results, strict=True):
            if isinstance(result, Failure):
                failures.append((sample, result.cause))
            else:
                mapped.add(stem)
                names = sample.image, sample.name, stem
                rows.append([*names, result.status, *astuple(result.fractions)])
        write_table(sheet, ["image", "sample", "stem", "status", *CLASSES], rows)
    pictures = [path for path in folder.glob("*.png") if path.name.rsplit(".", 2)[0] in mapped]
    return Written([sheet, *pictures], failures)
