import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st

from faceage_dist.runtime.arrays import DamagedData, StoredArray, read_array, write_arrays
from faceage_dist.runtime.storage import Folder

ARRAYS = {
    "numbers": np.arange(70, dtype=np.float32).reshape(35, 2),
    "zeros": np.zeros((5, 3), np.uint8),
    "text": np.array([["001", ""], ["é" * 300, "=1+1"]], object),
    "words": np.array(["a", "bb", "é"]),
    "flags": np.array([[True, False], [True, True]]).T,
    "empty": np.empty((0, 2)),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = Folder.at(tmp_path_factory.mktemp("arrays"))
    write_arrays(folder, ARRAYS, chunk_rows={"numbers": 4, "words": 2})
    return folder


@pytest.mark.parametrize("name", ARRAYS)
def test_zarr_and_we_read_what_was_written(folder, name):
    assert read_array(folder, name).tolist() == ARRAYS[name].tolist()
    assert zarr.open_group(folder.url, mode="r")[name][...].tolist() == ARRAYS[name].tolist()
    assert len((folder / name).list()) <= 2


@given(st.integers(-35, 34) | st.builds(slice, *[st.none() | st.integers(-40, 40)] * 2))
def test_rows_are_selected_as_numpy_does(folder, rows):
    np.testing.assert_array_equal(StoredArray(folder / "numbers")[rows], ARRAYS["numbers"][rows], strict=True)


def test_no_damage_to_a_shard_goes_unseen(tmp_path):
    folder, shard = Folder.at(tmp_path), tmp_path / "zeros" / "c.0.0"
    write_arrays(folder, {"zeros": ARRAYS["zeros"]}, chunk_rows={"zeros": 2})
    whole = shard.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in [*flipped, *(whole[:length] for length in range(len(whole))), bytes(len(whole))]:
        shard.write_bytes(damaged)
        with pytest.raises(DamagedData, match="zeros is damaged"):
            read_array(folder, "zeros")
    shard.unlink()
    with pytest.raises(DamagedData, match=r"c\.0\.0 is missing"):
        read_array(folder, "zeros")
