import numpy as np
import pytest
from PIL import Image

from faceage_dist.errors import InputError
from faceage_dist.faces.keep_mask import keep_weights
from faceage_dist.workflows.inputs import as_mask, as_photo

SCAR = np.pad(np.ones((2, 2), bool), 3)
PHOTO = as_photo(np.zeros(SCAR.shape, np.uint8))
CLEAR = (0, 0, 0, 0)


def painted(folder, ground, scar, corner):
    mask = Image.new("RGBA", SCAR.shape, ground)
    mask.paste(scar, (3, 3, 5, 5))
    mask.paste(corner, (0, 0, 1, 1))
    mask.save(folder / "mask.png")
    return as_mask(folder / "mask.png")


@pytest.mark.parametrize(
    ("ground", "scar", "corner"),
    [(CLEAR, colour, CLEAR) for colour in ("white", "black", "#ed1c24")]
    + [(CLEAR, "white", "black"), ("black", "white", "black"), ("black", CLEAR, "black")],
)
def test_the_marked_pixels_are_kept(tmp_path, ground, scar, corner):
    assert np.array_equal(keep_weights(painted(tmp_path, ground, scar, corner), PHOTO), SCAR)


@pytest.mark.parametrize("dtype", [bool, np.uint8, int, float])
def test_an_array_of_zeros_and_ones_is_a_mask(dtype):
    assert np.array_equal(keep_weights(as_mask(SCAR.astype(dtype)), PHOTO), SCAR)


def test_what_is_no_mask_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"mask\.png: the mask keeps every pixel"):
        keep_weights(painted(tmp_path, "white", "#ed1c24", "white"), PHOTO)
    with pytest.raises(InputError, match="from 0 to 1"):
        as_mask(SCAR * 255.0)
