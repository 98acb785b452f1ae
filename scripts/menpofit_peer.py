"""Print the CPU seconds that menpofit takes to build a colour appearance model. It runs in an environment of its own.

The argument is an .npz of photo0, photo1, ..., their `points`, and the `pixels` and `modes` that the model should have.
"""

import sys
import time

import numpy as np
from menpo.image import Image
from menpo.shape import PointCloud
from menpofit.aam import HolisticAAM

given = np.load(sys.argv[1])
images = []
for number, points in enumerate(given["points"]):
    image = Image.init_from_channels_at_back(given[f"photo{number}"] / np.float32(255))
    image.landmarks["face"] = PointCloud(points[:, ::-1])
    images.append(image.crop_to_landmarks_proportion(0.1))


def build(images: list[Image], diagonal: float) -> HolisticAAM:
    modes = int(given["modes"])
    return HolisticAAM(images, diagonal=diagonal, scales=1, max_shape_components=modes, max_appearance_components=modes)


pixels_at_100 = build(images[:20], 100).appearance_models[0].n_features / 3
started = time.process_time()
build(images, 100 * np.sqrt(given["pixels"] / pixels_at_100))
print(time.process_time() - started)
