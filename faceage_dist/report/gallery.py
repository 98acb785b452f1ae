"""The page of a batch: each picture beside its photo, and the rows that failed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from faceage_dist.aging.subject import Subject
from faceage_dist.report.page import render_page
from faceage_dist.report.pictures import data_url, head_window, scaled_to

MOST_THUMBNAILS = 10_000


def thumbnail_height(rows: int) -> int:
    """Lower in a large batch, so that its page stays near one size."""
    return int(np.clip(6400 / np.sqrt(max(rows, 1)), 64, 240))


def thumbnail(subject: Subject, aged: np.ndarray, height: int) -> str:
    """The head before and after, side by side, as a data URL."""
    window = head_window(aged.shape, subject.face.to_photo)
    pair = [scaled_to(pixels[window], height) for pixels in (subject.photo.pixels, aged)]
    return data_url(np.concatenate(pair, axis=1), height, compact=True)


@dataclass(frozen=True)
class Gallery:
    """Takes a batch's rows one at a time, and keeps only what the page shows."""

    cards: list[tuple[Any, ...]] = field(default_factory=list)
    failures: list[tuple[Any, ...]] = field(default_factory=list)

    def add_picture(self, row_id: str, record: Mapping[str, Any], images: list[str]) -> None:
        picture = record["thumbnail"] if len(self.cards) < MOST_THUMBNAILS else ""
        estimated = record["source_age_interval"] is not None
        self.cards.append((row_id, record["source_age"], record["age"], estimated, images, picture))

    def add_failure(self, row_id: str, target_age: float | str, photo: str, reason: str | None) -> None:
        self.failures.append((row_id, target_age, photo, reason))

    def page(self, summary: Mapping[str, Any]) -> bytes:
        return render_page(
            "batch.html", summary=summary, cards=self.cards, failures=self.failures, most=MOST_THUMBNAILS
        )
