from pathlib import PurePath

import pytest

from ihcq_gui.sheets.filenames import PatternError, compile_pattern, guess_pattern, leaves_no_doubt


@pytest.mark.parametrize(
    ("pattern", "name", "values"),
    [
        ("{tissue}_{dilution}_{time}", "lymph_node_1-200_30min.tif", ["lymph_node", 200, 1800]),
        ("{tissue}_{dilution}_{time}", "PT_1_200_1h30.ome.tif", ["PT", 200, 5400]),
        ("*_{concentration}_t{time_s}", "HER2_a_6p25ugml_t90.jpg", [6.25, 90]),
        ("{tissue}/*{dilution}.jpg", "/data/Liver/d1600.jpg", ["Liver", 1600]),
        ("{tissue}{time_min}min*", "PT12.5min (2).jpg", ["PT", 750]),
        ("{patient} {concentration_ug_ml}", "007 0,5.png", ["007", 0.5]),
    ],
)
def test_a_pattern_reads_settings_from_a_name(pattern, name, values):
    assert list(compile_pattern(pattern).read(PurePath(name)).values()) == values


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{tissue", "not closed"),
        ("{colour}", "not a setting"),
        ("*", "at least one"),
        ("{tissue}{patient}", "between two"),
        ("{time_s}_{time_min}", "twice"),
        ("{tissue}-{time}", "does not fit"),
        ("{tissue}_{time}", "no unit"),
    ],
)
def test_a_pattern_that_cannot_work_says_why(pattern, cause):
    with pytest.raises(PatternError, match=cause):
        compile_pattern(pattern).read(PurePath("PT_30.jpg"))


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        (
            ["HER2_PT_1-200_30min_1", "HER2_LN_1-50_1h_2", "overview"],
            "*_{tissue}_{dilution}_{time}_*",
        ),
        (["CD3 tonsil 2.5ugml 90s", "CD3 tonsil 5ugml 90s"], "* {tissue} {concentration} {time}"),
        (["2024-03-25_img1_1to100", "2024-03-25_img2_1to200"], "{date}_*_{dilution}"),
        (["IMG_0001", "IMG_0002"], ""),
        ([], ""),
    ],
)
def test_the_guess_follows_the_commonest_shape_of_name(names, pattern):
    assert guess_pattern([PurePath(f"{name}.jpg") for name in names]) == pattern


@pytest.mark.parametrize(
    ("name", "is_sure"),
    [
        ("tonsil_1-200_30min", True),
        ("tonsil_2p5ugml_30min_2", True),
        ("tonsil_0_5ugml_30min", False),
        ("tonsil_1-200_1_5h", False),
        ("tonsil_1-10_000_30min", False),
        ("tonsil_30min_1-10_000", False),
        ("tonsil_1-200_1h_30min", False),
        ("tonsil_1-200_HIER_20min", False),
        ("tonsil_1-200_30min_overview", False),
    ],
)
def test_a_guess_is_in_doubt_if_it_may_skip_half_a_number_or_the_tissue(name, is_sure):
    assert leaves_no_doubt(guess_pattern([PurePath(f"{name}.png")])) == is_sure
