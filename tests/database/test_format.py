"""format1.zip holds one cartoon, as the first release stored it. It is never written again."""

import shutil
from pathlib import Path

import numpy as np
import zarr

from faceage_dist.database.store import Database
from faceage_dist.database.writing import Entry, add_entries


def test_format_1_is_read_and_written_as_it_was(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), tmp_path / "old")
    old = Database.open(tmp_path / "old", "1-cf44a92b0e7a5890")
    catalog = old.catalog
    assert (catalog.person[0], catalog.age[0], catalog.fields[0]) == ("drawn/001", 8.5, {"note": "a cartoon"})
    assert old.recognise(old.photo(0)) == {"drawn/001"}

    entry = Entry(old.photo_file(0), "é.png", old.face_points(0), "001", 8.5, "male", "asian", catalog.fields[0])
    new = add_entries(tmp_path / "new", "drawn", [entry])
    assert new.catalog.rows == catalog.rows
    np.testing.assert_allclose(new.geometry, old.geometry, atol=1e-3)
    assert np.abs(new.textures([0]).astype(int) - old.textures([0])).mean() < 0.1
    segment = zarr.open_group(tmp_path / "new", mode="r")["segments"][new.state.parts[0].segment]
    np.testing.assert_array_equal(segment["textures"][:], new.textures([0]))
