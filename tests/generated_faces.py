"""Cartoon people who age by a known law.

Everybody grows a longer jaw and nose, darkens and wrinkles. On top of that, each person changes in a way of their own
that is a smooth, partly nonlinear function of traits that show at every age: shape traits drive the change of shape,
and colour traits that of texture. A person keeps one pose and there is no noise, so `draw_person(person, later_age)`
is the exact answer, pixel for pixel, to aging `draw_person(person, age)`.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from faceage_dist.faces.markup import PUPILS, REFERENCE

SKIN = {"white": (222, 184, 160), "asian": (208, 168, 122), "black": (160, 116, 90)}
JAW, BROWS, EYES, NOSE, MOUTH = np.r_[:15], np.r_[15:27], np.r_[27:37], np.r_[37:48, 67], np.r_[48:67]
SUBPIXEL_BITS = 4

# Faces are drawn in units of the pupil distance, from midway between the pupils.
_pupils = REFERENCE[list(PUPILS)].astype(float)
PLAIN_FACE = (REFERENCE[:68] - _pupils.mean(axis=0)) / np.linalg.norm(_pupils[0] - _pupils[1])


@dataclass(frozen=True)
class Traits:
    gender: str
    ethnicity: str
    shape: np.ndarray  # jaw width, chin length and mouth width, then three that aging ignores; each from -1 to 1
    colour: np.ndarray  # fairness of hair, redness of cheeks, then one that aging ignores
    pose: np.ndarray  # roll, scale, shift in x and y, turn


def traits_of(person):
    random = np.random.default_rng([2718, person])
    gender, ethnicity = ("female", "male")[person % 2], list(SKIN)[person % 3]
    return Traits(gender, ethnicity, random.uniform(-1, 1, 6), random.uniform(-1, 1, 3), random.uniform(-1, 1, 5))


def maturity(age):
    """0 at birth and 1 at 60, rising fastest in childhood."""
    return (age / 60) ** 0.75


def face_shape(traits, age):
    width, chin, mouth, nose, brows, eyes = traits.shape
    male, grown = traits.gender == "male", maturity(age)
    lower = np.clip(PLAIN_FACE[:, 1] / PLAIN_FACE[7, 1], 0, 1)
    points = PLAIN_FACE.copy()
    points[JAW, 0] *= 0.98 + 0.09 * width + grown * lower[JAW] * (0.03 * male + 0.13 * width + 0.05 * width * chin)
    points[:, 1] += lower * (0.22 * grown - 0.12)
    points[JAW, 1] += lower[JAW] * (0.05 + 0.13 * chin + grown * (0.13 * chin + 0.08 * width**2))
    points[MOUTH, 0] *= 0.95 + 0.2 * mouth + grown * (0.1 + 0.2 * mouth - 0.08 * abs(chin))
    points[NOSE, 0] *= 0.9 + 0.05 * nose + grown * (0.2 + 0.12 * width)
    points[BROWS, 1] += 0.02 * brows - 0.04 + grown * (0.04 + 0.03 * mouth)
    points[EYES, 1] *= 1.15 + 0.08 * eyes - 0.3 * grown
    points[:, 0] += 0.015 * traits.pose[4] * (1 - PLAIN_FACE[:, 0] ** 2)
    return points


def draw_person(person, age, size=256):
    """The photo, uint8 RGB (size, size, 3), and its face points (68, 2)."""
    traits, grown, old = traits_of(person), maturity(age), min(age / 70, 1.3)
    fair, ruddy, lips = traits.colour
    roll, scale, *shift, _ = traits.pose
    unit = size * 0.2 * (1 + 0.05 * scale)
    rotation = cv2.getRotationMatrix2D((0, 0), 5 * roll, unit)[:, :2]
    origin = size * (np.array([0.5, 0.44]) + 0.02 * np.array(shift))
    points = face_shape(traits, age)
    pixels = np.full((size, size, 3), (120, 135, 150), np.uint8)

    def placed(outline):
        return [np.rint((np.asarray(outline) @ rotation.T + origin) * 2**SUBPIXEL_BITS).astype(np.int32)]

    def fill(outline, colour):
        cv2.fillPoly(pixels, placed(outline), np.clip(colour, 0, 255).tolist(), cv2.LINE_AA, SUBPIXEL_BITS)

    def stroke(outline, colour):
        thickness = max(1, round(unit / 30))
        cv2.polylines(pixels, placed(outline), False, colour.tolist(), thickness, cv2.LINE_AA, SUBPIXEL_BITS)

    def oval(centre, radii, turn=2 * np.pi):
        angles = np.linspace(0, -turn, 20)
        return centre + np.c_[np.cos(angles), np.sin(angles)] * radii

    skin = np.array(SKIN[traits.ethnicity]) + 8 * ruddy * np.array([1, -0.5, -0.5])
    skin = skin * (1.04 - grown * (0.14 + 0.12 * fair + 0.04 * fair * ruddy))
    hair = np.array([100, 75, 50]) * (1 + 0.7 * fair)
    hair += (205 - hair) * min(1, old * (0.45 + 0.4 * fair))
    temples, half_width = (points[0] + points[14]) / 2, (points[14, 0] - points[0, 0]) / 2

    fill(oval(temples - (0, 0.25), (half_width + 0.17, 1.4)), hair)
    fill([(-0.6, 1), (0.6, 1), (0.7, 3.2), (-0.7, 3.2)], 0.85 * skin)
    fill(np.vstack([points[JAW], oval(temples, (half_width, 1.1), np.pi)]), skin)
    if traits.gender == "male":
        fill(points[[4, 5, 6, 7, 8, 9, 10, 55, 57, 59]], skin * (1 - 0.15 * grown))
    blush = (22 + 8 * ruddy + grown * (16 * ruddy + 10 * fair**2)) * np.array([0.6, -1, -0.8])
    crease = skin * (1 - old * (0.25 + 0.12 * ruddy))
    for side, cheek, pupil, nostril, corner in ((-1, 2, 31, 39, 48), (1, 12, 36, 43, 54)):
        fill(oval((points[cheek] + points[nostril]) / 2, (0.22, 0.2)), skin + blush)
        stroke([points[nostril] + (0.05 * side, 0.05), points[corner] + (0.1 * side, 0)], crease)
        stroke(oval(points[pupil] + (0, 0.14), (0.2, -0.08), np.pi), crease)
    for height in (-0.52, -0.66, -0.8):
        stroke(oval((0, height), (0.55, 0.04), np.pi), crease)
    for brow in (points[15:21], points[21:27]):
        fill(brow, 0.6 * hair)
    for lids, pupil in ((points[27:31], points[31]), (points[32:36], points[36])):
        fill(lids, (240, 240, 235))
        fill(oval(pupil, 0.065), (45, 35, 30))
    stroke(points[38:45], 0.65 * skin)
    for nostril in points[46:48]:
        fill(oval(nostril, (0.05, 0.03)), 0.4 * skin)
    fill(points[48:60], skin * (0.88, 0.58 + 0.05 * lips + 0.12 * grown, 0.66))
    stroke(points[[48, 66, 54]], 0.35 * skin)
    return cv2.GaussianBlur(pixels, (0, 0), unit / 70), points @ rotation.T + origin


def write_people(folder, people, ages):
    """Write `people` (their numbers, or a count from 1) at whole `ages` in FG-NET's layout, with subjects.csv.

    `ages` may be a function of the person's number.
    """
    folder = Path(folder)
    for part in ("images", "points"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    subjects = ["subject,gender,ethnicity"]
    for person in range(1, people + 1) if isinstance(people, int) else people:
        traits = traits_of(person)
        subjects.append(f"{person:03d},{traits.gender},{traits.ethnicity}")
        for age in ages(person) if callable(ages) else ages:
            pixels, points = draw_person(person, age)
            _, jpeg = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])
            (folder / "images" / f"{person:03d}A{age:02d}.JPG").write_bytes(jpeg.tobytes())
            path, header = folder / "points" / f"{person:03d}a{age:02d}.pts", "version: 1\nn_points: 68\n{"
            np.savetxt(path, points + 1, "%.3f", header=header, footer="}", comments="")
    (folder / "subjects.csv").write_text("\n".join(subjects) + "\n")
    return folder
