from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faceage_dist.database.labels import comparable_id, parse_age, parse_ethnicity, parse_gender
from faceage_dist.database.layouts import labels_from_name
from faceage_dist.errors import InputError


@pytest.mark.parametrize(
    ("name", "layout", "labels"),
    [
        ("images/001A43a.JPG", "FG-NET", ("001", "43", None, None)),
        ("00100A02.jpg", "All-Age-Faces", ("00100", "2", None, None)),
        ("021896_0F63.JPG", "MORPH II", ("021896", "63", "female", None)),
        ("5066_12M18.JPG", "MORPH II", ("5066", "18", "male", None)),
        ("123_JaneDoe_74_f.jpg", "AgeDB", ("JaneDoe", "74", "female", None)),
        ("9_José Doe _7_m.jpg", "AgeDB", ("José Doe", "7", "male", None)),
        ("53_Jane_Doe_0001.jpg", "CACD", ("Jane_Doe", "53", None, None)),
        ("39_1_0_20170112213500903.jpg.chip.jpg", "UTKFace", (None, "39", "female", "white")),
        ("24_0_1_20170116220224657 .jpg.chip.jpg", "UTKFace", (None, "24", "male", "black")),
        ("55_0_3_20170116232725357jpg.chip.jpg", "UTKFace", (None, "55", "male", "indian")),
        ("53__2_20170116184028385.jpg", "UTKFace", (None, "53", None, "asian")),
        ("61_1_20170109142408075.jpg.chip.jpg", "UTKFace", (None, "61", None, None)),
        ("IMG_20240102_1234.jpg", "", (None, None, None, None)),
        ("001_03.jpg", "", (None, None, None, None)),
    ],
)
def test_file_names_of_the_public_sets(name, layout, labels):
    found, read = labels_from_name(name)
    assert (found, tuple(map(read.get, ("subject", "age", "gender", "ethnicity")))) == (layout, labels)


def test_labels_are_read_as_meant():
    assert list(map(parse_age, ["8", "08", "8,5", " 8.50 years", "NA", ""])) == [8, 8, 8.5, 8.5, None, None]
    assert list(map(parse_gender, ["F", "f", "Female", "M", "NA", "other"])) == ["female"] * 3 + ["male", "", ""]
    assert parse_ethnicity(" East_Asian ") == parse_ethnicity("east  asian") == "east asian"
    assert list(map(comparable_id, ["001", "1", "1.0", "000", "1.000", "01a"])) == ["1", "1", "1", "0", "1.000", "01a"]


@pytest.mark.parametrize(
    ("parse", "text"), [*((parse_age, t) for t in ("-1", "1987", "20-30", "inf", "1_0")), (parse_gender, "0")]
)
def test_an_unclear_label_is_refused(parse, text):
    with pytest.raises(InputError, match=f"^here: .*'{text}'"):
        parse(text, "here")


@settings(max_examples=200)
@given(st.text("0123456789_Aae.,+-fM ²٣/", max_size=25))
def test_any_text_gives_a_possible_age_or_none(text):
    assert 0 <= int(labels_from_name(f"{text}.jpg")[1].get("age", 0)) <= 130
    with suppress(InputError):
        assert 0 <= (parse_age(text) or 0) <= 130
