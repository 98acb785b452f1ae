"""The aging methods, by the name that users give."""

from faceage_dist.aging.appearance import appearance
from faceage_dist.aging.evolved import evolved
from faceage_dist.aging.lookup import lookup
from faceage_dist.aging.mean_difference import ethnicity_mean, gender_mean, global_mean, local_mean
from faceage_dist.aging.method import Method
from faceage_dist.aging.prototype import prototype
from faceage_dist.settings import unknown

METHODS: dict[str, Method] = {
    "evolved": evolved,
    "local-mean": local_mean,
    "ethnicity-mean": ethnicity_mean,
    "gender-mean": gender_mean,
    "global-mean": global_mean,
    "prototype": prototype,
    "appearance": appearance,
    "lookup": lookup,
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise unknown("method", name, list(METHODS))
    return METHODS[name]
