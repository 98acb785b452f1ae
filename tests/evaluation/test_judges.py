import dlib
import numpy as np
import pytest
from PIL import Image
from skimage import data

from faceage_dist.evaluation.identity_net import read_identity_net
from faceage_dist.evaluation.judges import Judges, face_chip, identity_net_file
from faceage_dist.faces.landmark_files import read_points
from faceage_dist.faces.photo import read_photo
from tests.generated_faces import draw_person


def test_the_identity_net_gives_dlibs_own_embedding():
    chip = np.ascontiguousarray(data.astronaut()[45:195, 150:300])
    expected = dlib.face_recognition_model_v1(str(identity_net_file())).compute_face_descriptor(chip)
    net = read_identity_net(identity_net_file().read_bytes())
    np.testing.assert_allclose(net((chip - np.float32([122.782, 117.001, 104.298])) / 256), expected, atol=1e-5)


def test_a_chip_does_not_depend_on_the_size_or_turn_of_the_photo():
    pixels, points = draw_person(3, 30)
    large = np.rot90(Image.fromarray(pixels).resize((1024, 1024), Image.Resampling.BICUBIC)).copy()
    x, y = ((points + 0.5) * 4 - 0.5).T
    chip = face_chip(pixels, points, 64, 0.2)
    assert np.abs(face_chip(large, np.column_stack([y, 1023 - x]), 64, 0.2) - chip).mean() < 0.008
    assert np.abs(face_chip(pixels, points + 1, 64, 0.2) - chip).mean() > 0.008


@pytest.mark.real_photos
def test_the_judges_read_real_ages_and_tell_real_people_apart(real_data):
    def face(name):
        folder = real_data / "fgnet"
        return read_photo(folder / "images" / f"{name}.JPG").pixels, read_points(
            folder / "points" / f"{name.lower()}.pts"
        )

    names = [path.stem for path in sorted((real_data / "fgnet" / "images").iterdir())[::20]]
    assert np.mean([abs(Judges().age(*face(name)) - int(name[4:6])) for name in names]) < 4.5
    first, same, other = (Judges().identity(*face(name)) for name in ("001A28", "001A33", "002A29"))
    assert np.linalg.norm(first - same) < 0.6 < np.linalg.norm(first - other)
