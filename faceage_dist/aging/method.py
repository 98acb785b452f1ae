"""What an aging method is given, and what it gives back."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from faceage_dist.aging.subject import Subject
from faceage_dist.database.averages import Group, averages
from faceage_dist.database.encoding import Encoding, encoding_of
from faceage_dist.database.pairs import Pairs, Search
from faceage_dist.database.population import Population
from faceage_dist.database.store import Database
from faceage_dist.faces.tone import tone_of
from faceage_dist.models.ages import growth
from faceage_dist.models.morphable import Code, Traits
from faceage_dist.runtime.executor import Executor
from faceage_dist.settings import Settings


@dataclass(frozen=True)
class Task:
    subject: Subject
    target_age: float
    database: Database
    settings: Settings
    executor: Executor

    @cached_property
    def population(self) -> Population:
        return Population(self.database, self.subject.left_out, self.subject.barred)

    @cached_property
    def allowed(self) -> np.ndarray:
        """For each row of the database, whether it may be an example."""
        chosen = np.isin(self.database.catalog.person, list(self.subject.chosen)) if self.subject.chosen else True
        return self.population.usable & chosen

    @cached_property
    def encoding(self) -> Encoding:
        return encoding_of(self.population)

    @cached_property
    def code(self) -> Code:
        """How the subject differs from others of their age and gender, in the global face model."""
        subject = self.subject
        return self.encoding.deviation(subject.face, subject.age, subject.gender, subject.ethnicity)

    @cached_property
    def own_tone(self) -> np.ndarray:
        return tone_of(self.subject.face.texture)

    @cached_property
    def usual_tone(self) -> np.ndarray:
        """The average tone of the subject's group at the subject's own age."""
        return averages(self.population, self.group, [self.subject.age])[0].traits.tone

    @property
    def span(self) -> float:
        """The way from the subject's age to the target age, in growth: negative when making younger."""
        return float(growth(self.target_age) - growth(self.subject.age))

    @property
    def group(self) -> Group:
        return Group(self.subject.gender, self.subject.ethnicity)

    def examples(self, group: Group, count: int, alike: bool) -> tuple[str, list[Pairs]]:
        like, tolerance = self.code if alike else None, self.settings.examples.tolerance
        search = Search(self.encoding, self.allowed, group, like, count, tolerance, bool(self.subject.chosen))
        return search.examples(self.subject.age, self.target_age)

    def seed(self, purpose: str) -> np.random.SeedSequence:
        """Keyed by the work itself, so that a face ages alike alone, in a strip and in a batch."""
        work = f"{purpose} {self.subject.age:.3f} {self.target_age:.3f}"
        return np.random.SeedSequence([self.settings.seed, zlib.crc32(work.encode())])


@dataclass(frozen=True)
class Change:
    traits: Traits
    record: dict[str, Any] = field(default_factory=dict)
    """Joins the picture's entry in result.json."""
    examples: tuple[Pairs, ...] = ()
    """The pairs that the warp is evolved on."""
    earlier: dict[int, Traits] = field(default_factory=dict)
    """The change at earlier generations of an evolution."""
    form: float = 0
    """The share of its broad shading that is the form of the face, and not the light on a few examples."""


Method = Callable[[Task], Change]
