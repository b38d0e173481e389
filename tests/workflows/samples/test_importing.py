import pytest

from ihcq_gui.errors import SheetError
from ihcq_gui.records import Label, Quality
from ihcq_gui.study.labels import append_labels
from ihcq_gui.workflows.quality.overview import overview
from ihcq_gui.workflows.samples.editing import remove_samples
from ihcq_gui.workflows.samples.importing import add_images, import_sheets

SAMPLES = "image,tissue,dilution,time_min\nimg/a.png,PT,1:200,30\nimg/b.png,PT,1:400,30\n"
LABELS = "image,rater,quality\nimg/a.png,R1,Acceptable\nimg/b.png,R1,NotAcceptable\n"


@pytest.fixture
def bring(tmp_path):
    def run(samples=None, labels=None):
        sheets = []
        for name, text in (("samples.csv", samples), ("labels.csv", labels)):
            sheets.append(text and tmp_path / name)
            if text:
                sheets[-1].write_text(text)
        return import_sheets(tmp_path / "s.ihcq", *sheets)

    return run


def test_importing_twice_adds_nothing(bring):
    study = bring(SAMPLES, LABELS).study
    again = bring(SAMPLES, LABELS)
    assert (again.samples, again.labels) == (2, 2)
    with study.reading() as db:
        assert db.execute("SELECT count(*) FROM labels").fetchone() == (2,)


def test_an_old_sheet_does_not_undo_a_later_label(bring):
    study = bring(SAMPLES, LABELS).study
    with study.writing() as db:
        append_labels(db, [Label(1, "R1", Quality.NOT_ACCEPTABLE)])
    bring(labels=LABELS)
    assert {label.quality for label in overview(study).labels} == {Quality.NOT_ACCEPTABLE}


def test_a_faulty_label_sheet_leaves_no_new_study(bring, tmp_path):
    with pytest.raises(SheetError, match=r"Row 4, column “image”: c\.png"):
        bring(SAMPLES, LABELS + "c.png,R1,Acceptable\n")
    assert not (tmp_path / "s.ihcq").exists()


def test_a_faulty_label_sheet_takes_its_sample_sheet_with_it(bring):
    study = bring(SAMPLES).study
    before = study.path.read_bytes()
    with pytest.raises(SheetError):
        bring(SAMPLES + "img/d.png,MT,1:50,5\n", LABELS + "c.png,R1,Acceptable\n")
    assert study.path.read_bytes() == before


def test_a_second_sheet_corrects_what_it_states_and_keeps_the_rest(bring):
    bring(SAMPLES)
    study = bring("image,tissue,concentration_ug_ml\nimg/a.png,pt ,5\n").study
    sample = overview(study).samples[1]
    assert (sample.tissue, sample.time_s) == ("PT", 1800)
    assert (sample.concentration_ug_ml, sample.dilution) == (5, None)


def test_a_bare_file_name_must_fit_one_sample(bring):
    bring(SAMPLES + "other/a.png,PT,1:50,5\n")
    assert bring(labels="image,rater,quality\nb.png,R1,Acceptable\n").labels == 1
    with pytest.raises(SheetError, match="fits 2 samples"):
        bring(labels="image,rater,quality\na.png,R1,Acceptable\n")


def test_a_removed_sample_comes_back_with_its_labels_and_settings(bring, tmp_path):
    study = bring(SAMPLES, LABELS).study
    remove_samples(study, [1])
    assert len(overview(study).labels) == 1
    assert add_images(study, [tmp_path / "img" / "a.png"]).labels == 2
    assert overview(study).samples[1].dilution == 200
