import csv
import io
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faceage_dist.errors import InputError
from faceage_dist.runtime import tables
from faceage_dist.runtime.tables import format_table, parse_table, resolve_path


def parse(text):
    data = text if isinstance(text, bytes) else text.encode()
    return parse_table(data, "t.csv", ["photo", "target_age"], ["subject", "gender"], {"sex": "gender"})


@pytest.mark.parametrize(
    "text",
    [
        'photo,target_age,subject,gender\n"é, a.jpg",8,001,\n',
        "\ufeffPhoto;Target Age (years);SUBJECT;Sex\r\né, a.jpg;8;001;NA\r\n;;;\r\n",
        "sep=;\rphoto;targetAge;subject\ré, a.jpg;8;'001",
        'My people\n\n\tphoto\ttarget-age\tsubject\t\t\n\té, a.jpg\t 8 \t"=""001"""\t\t\n',
        '# made today\nphoto, target_age, subject\n"é, a.jpg", 8, 001\n# more\nphoto, target_age, subject\n',
    ],
)
def test_tables_are_read_as_meant(text):
    [row] = parse(text)
    assert [row[column] for column in ("photo", "target_age", "subject", "gender")] == ["é, a.jpg", "8", "001", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header line names the column 'photo' and 'target_age'"),
        ("photo,target_age\na,8,5\n", "line 2: more cells"),
        ('photo,target_age\n\n"a,8\nb,9\n', "line 3: a quote is opened"),
        ("photo,target_age,Photo\n", "two columns are named 'photo'"),
        (b"photo,target_age\n\xe9,8\n", "line 2: not UTF-8"),
        (b"PK\x03\x04\xff", "a workbook"),
        ("photo,target_age" + ",x" * 300, "limit of 200 columns"),
        ("photo,target_age" + "\na,1" * 4, "limit of 3 rows"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(text, message, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 3)
    with pytest.raises(InputError, match=f"^t.csv.*{message}"):
        parse(text)


def test_a_misspelt_column_is_pointed_out(capsys):
    assert parse("photo,target_age,gendr\na,1,f")[0].cells == {"photo": "a", "target_age": "1", "gendr": "f"}
    assert "'gendr' is not read as 'gender'" in capsys.readouterr().err


@given(st.lists(st.text("=+-@'\",; 1aé\n", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_written_text_is_no_formula_and_reads_back(cells):
    text = format_table([{"photo": cell, "target_age": -1.5} for cell in cells])
    for cell, number in list(csv.reader(io.StringIO(text)))[1:]:
        assert number == "-1.5"
        assert cell[0] not in "=+-@" or float(cell) < 0
    assert [row["photo"] for row in parse(text)] == cells


@settings(max_examples=300)
@given(st.lists(st.sampled_from(["photo", "target_age", "sex", "photo,target_age\n", *",;\t|\"'\n\r\0 #=é"])))
def test_any_text_gives_rows_or_a_message(pieces):
    with suppress(InputError):
        assert all(1 < row.line <= len(pieces) + 1 for row in parse("".join(pieces)))


def test_paths_are_relative_to_the_manifest(tmp_path):
    photo = tmp_path / "my photos" / unicodedata.normalize("NFD", "é.jpg")
    photo.parent.mkdir()
    photo.touch()
    assert resolve_path(tmp_path / "m.csv", "my photos\\é.jpg").samefile(photo)
    assert resolve_path("elsewhere/m.csv", str(photo)) == photo
