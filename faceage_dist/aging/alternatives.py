"""Other plausible outcomes, each after one cluster of the examples' hairstyles."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward

from faceage_dist.aging.greying import recolour_hair
from faceage_dist.aging.mean_difference import mean_face
from faceage_dist.aging.method import Change, Task
from faceage_dist.aging.pipeline import AgedFace, render
from faceage_dist.aging.shaving import shaved
from faceage_dist.database.averages import Group
from faceage_dist.database.pairs import rank_within
from faceage_dist.database.store import Database
from faceage_dist.faces.face import decompose
from faceage_dist.faces.hair import find_hair
from faceage_dist.faces.hairstyle import Hairstyle, hairstyle_of, restyled
from faceage_dist.faces.markup import FACE_POINTS
from faceage_dist.faces.regions import BEARD, ellipses, grown, ramp, soft
from faceage_dist.faces.tone import blur, symmetric, without_lighting
from faceage_dist.models.ages import growth
from faceage_dist.models.morphable import Traits
from faceage_dist.warp.nurbf import Nurbf

_EXAMINED, _CLUSTERED, _PER_PERSON = 48, 30, 2
_NEAR = 0.25
_CLEAR = 0.3
_CROWN = ellipses(0, -72, 35, 10)
_GREY_YEARS = 16
"""How much earlier or later than usual the palest and the darkest cluster go grey."""
_THINNING = np.array([[0.3], [-0.3]])
"""Where no example shows its hair, how far the hairline and the outline move for each of those years."""
_ADULT = 18
_SHARED = (1 - soft(grown(BEARD, 3), 2))[..., None] * np.array([1, 0, 0], np.float32)
"""Of a cluster's tone. Its colour is its film's, and its moustaches would be a stain on a shaved lip."""


def alternatives_for(task: Task, change: Change, nurbf: Nurbf | None, count: int) -> list[AgedFace]:
    """`count` pictures, the commonest style first. With fewer examples than that, clusters are used again."""
    settings, database, target_age = task.settings, task.database, task.target_age
    task = shaved(task) if settings.finish.hair else task
    subject, hair = task.subject, task.subject.hair
    own = hairstyle_of(hair)
    hair_done = settings.model_copy(update={"finish": settings.finish.model_copy(update={"hair": False})})
    # Without a gender, baldness and beards must not be taken.
    gender = subject.gender or ("male" if own.beard > 0.7 else "female")
    most_receding = 3 + 30 * ramp(target_age, 20, 50) * (gender == "male")
    rows = _examples(task, gender)
    if (clear := np.array([_style(database, row).clear for row in rows.tolist()]) > _CLEAR).sum() >= 2 * count:
        rows = rows[clear]
    styles = [_style(database, row) for row in rows.tolist()]
    clusters = _clusters(styles, database.geometry[rows], count)
    usual_face, usual_reach = mean_face(task, rows, np.ones(len(rows))), _mean_reach(styles, own.reach)
    # A child's skull is larger beside the face, which the method's change already allows for.
    to_usual = 0.5 * (usual_reach - own.reach) * (min(subject.age, target_age) >= _ADULT)
    paleness = [np.mean([styles[member].paleness for member in members]) for members in clusters]
    grey_years = (2 * np.argsort(np.argsort(paleness, kind="stable")) - count + 1) / max(count - 1, 1)
    grey_years *= _GREY_YEARS * ramp(target_age, 25, 55)

    alternatives = []
    for variant, (members, years) in enumerate(zip(clusters, grey_years.tolist(), strict=True), start=1):
        pixels = subject.photo.pixels
        if settings.finish.hair:
            pixels = recolour_hair(
                pixels, subject.face, hair, subject.age, target_age + years, settings.texture_strength, subject.gender
            )
        showing = [styles[member] for member in members if styles[member].clear > _CLEAR]
        moves = to_usual + (1.2 * (_mean_reach(showing, usual_reach) - usual_reach) if showing else _THINNING * years)
        moves[0] = np.minimum(moves[0], most_receding)
        pixels = restyled(subject.kept(pixels), hair, own, moves * min(settings.shape_strength, 1), subject.keep)

        people = np.unique(database.catalog.person[rows[members]]).tolist()
        deviation = mean_face(task, rows[members], np.ones(len(members))) - usual_face
        # The fewer the people, the more their mean is a likeness of one of them, glasses and all.
        deviation = Traits(deviation.geometry, without_lighting(blur(deviation.tone, 2)) * _SHARED)
        deviation *= 0.7 * len(people) / (len(people) + 2)
        styled = replace(task, subject=subject.retouched(pixels), settings=hair_done)
        aged = render(styled, replace(change, traits=change.traits + deviation), variant=variant, nurbf=nurbf)
        cluster = {
            "people": people,
            "size": len(members),
            "showing_hair": len(showing),
            "mean_age": round(float(database.catalog.age[rows[members]].mean()), 1),
            "greys_years_earlier": round(years * settings.finish.hair, 1),
        }
        alternatives.append(replace(aged, record=aged.record | {"alternative": cluster}))
    return alternatives


def _examples(task: Task, gender: str) -> np.ndarray:
    """Rows near the target age, of the subject's group and with their hair on show as far as there are such."""
    database, catalog = task.database, task.database.catalog
    affinity = Group(gender, task.subject.ethnicity).affinity(catalog.gender, catalog.ethnicity)
    costs = ((growth(catalog.age) - growth(task.target_age)) / _NEAR) ** 2 - np.log(affinity)
    rows = np.flatnonzero(task.allowed)
    if (alike := np.isin(catalog.gender[rows], [gender, ""])).any():
        rows = rows[alike]
    rows = rows[np.argsort(costs[rows], kind="stable")]
    rows = rows[costs[rows] <= costs[rows[0]] + 4]
    # Each source is looked at, or a large one of tight crops would crowd out a small one that shows hair.
    rows = _first_of_each(_first_of_each(rows, catalog.person, 2 * _PER_PERSON), catalog.source, _EXAMINED)
    costs[rows] += 5 * (database.textures(rows)[..., 3][:, _CROWN].mean(axis=1) < 200)
    rows = rows[np.argsort(costs[rows], kind="stable")][:_EXAMINED]
    costs[rows] -= [4 * _style(database, row).clear for row in rows.tolist()]
    return _first_of_each(rows[np.argsort(costs[rows], kind="stable")], catalog.person, _PER_PERSON)[:_CLUSTERED]


def _first_of_each(rows: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    return rows[rank_within(labels[rows]) < most]


@lru_cache(maxsize=4096)
def _style(database: Database, row: int) -> Hairstyle:
    photo = database.photo(row)
    return hairstyle_of(find_hair(photo.pixels, decompose(photo, database.face_points(row))))


def _mean_reach(styles: list[Hairstyle], otherwise: np.ndarray) -> np.ndarray:
    """Averaged with its mirror image, since heads are turned; `otherwise` where no photo shows a style."""
    reach = np.array([(style.reach + style.reach[:, ::-1]) / 2 for style in styles] + [otherwise])
    return np.average(reach, axis=0, weights=[*(style.clear for style in styles), 0.1])


def _clusters(styles: list[Hairstyle], geometries: np.ndarray, count: int) -> list[np.ndarray]:
    """Ward's clusters, largest first. The shape of the face decides where the hair doesn't show."""
    usual = _mean_reach(styles, styles[0].reach)
    features = [
        [
            *(_mean_reach([style], usual).ravel() / 25),
            0.7 * style.paleness,
            style.beard,
            *(shape[:FACE_POINTS].ravel() / 40),
        ]
        for style, shape in zip(styles, symmetric(geometries), strict=True)
    ]
    labels = np.arange(len(styles)) if len(styles) <= count else cut_tree(ward(np.array(features)), count).ravel()
    clusters = sorted((np.flatnonzero(labels == label) for label in np.unique(labels)), key=len, reverse=True)
    return [clusters[place % len(clusters)] for place in range(count)]
