"""Line and point charts as inline SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

COLOURS = 7
"""How many series the style sheet tells apart."""
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 446, 10, 250
_MOST_VERTICES = 250

Numbers = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Series:
    name: str
    x: Numbers
    y: Numbers
    colour: int | None = 0
    """None is the grey of a baseline."""
    labels: Sequence[str] = ()
    """With one for each point, the points are drawn apart, and not as a line."""
    spans: Sequence[tuple[float, float, float, float]] = ()
    """Lines from x, y to x, y: the points' intervals."""


@dataclass(frozen=True)
class _Axis:
    ticks: np.ndarray
    start: int
    end: int

    @classmethod
    def over(cls, values: Numbers, start: int, end: int) -> "_Axis":
        """From a round number below the values to one above, in about five steps."""
        low, high = np.min(values), np.max(values)
        if np.isclose(low, high):
            low, high = low - (abs(low) / 10 or 0), high + (abs(high) / 10 or 1)
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / 6))
        step = steps[np.searchsorted(steps, (high - low) / 6.001)]
        if np.array_equal(values, np.rint(values)):
            step = max(step, 1)
        return cls(np.arange(np.floor(low / step + 1e-6), np.ceil(high / step - 1e-6) + 1) * step, start, end)

    def at(self, values: Numbers) -> list[float]:
        return np.interp(values, self.ticks[[0, -1]], [self.start, self.end]).round(1).tolist()


def chart(title: str, x_label: str, y_label: str, series: Sequence[Series]) -> Markup:
    """A figure with its title, and a legend where there are several series."""
    spans = np.reshape([span for each in series for span in each.spans], (-1, 2))
    across = _Axis.over(np.concatenate([spans[:, 0], *(each.x for each in series)]), _LEFT, _RIGHT)
    up = _Axis.over(np.concatenate([spans[:, 1], *(each.y for each in series)]), _BOTTOM, _TOP)
    parts = [
        Markup('<path class="grid" d="M{0} {1}V{2}"/><text x="{0}" y="{3}">{4:zg}</text>').format(
            x, _TOP, _BOTTOM, _BOTTOM + 16, tick
        )
        for x, tick in zip(across.at(across.ticks), across.ticks, strict=True)
    ]
    parts += [
        Markup('<path class="grid" d="M{1} {0}H{2}"/><text class="end" x="{3}" y="{0}" dy="4">{4:zg}</text>').format(
            y, _LEFT, _RIGHT, _LEFT - 6, tick
        )
        for y, tick in zip(up.at(up.ticks), up.ticks, strict=True)
    ]
    parts += [_drawn(each, across, up) for each in reversed(series)]
    legend = [Markup('<li class="c{}">{}</li>').format(each.colour, each.name) for each in series if len(series) > 1]
    return Markup(
        '<figure class="chart"><figcaption>{0}</figcaption><svg viewBox="0 0 460 290" role="img" aria-label="{0}">{1}'
        '<text x="253" y="285">{2}</text><text transform="translate(11 130) rotate(-90)">{3}</text></svg>'
        '<ul class="legend">{4}</ul></figure>'
    ).format(title, Markup().join(parts), x_label, y_label, Markup().join(legend))


def _drawn(series: Series, across: _Axis, up: _Axis) -> Markup:
    points = list(zip(across.at(series.x), up.at(series.y), strict=True))
    marks = [
        Markup('<path class="span" d="M{0} {2}L{1} {3}"/>').format(*across.at(span[::2]), *up.at(span[1::2]))
        for span in series.spans
    ]
    if series.labels:
        dot = Markup('<circle cx="{}" cy="{}" r="4"><title>{}</title></circle>')
        marks += [dot.format(*point, label) for point, label in zip(points, series.labels, strict=True)]
    else:
        vertices = " ".join(f"{x},{y}" for x, y in [*points[:: 1 + len(points) // _MOST_VERTICES], points[-1]])
        marks.append(Markup('<polyline points="{}"><title>{}</title></polyline>').format(vertices, series.name))
    return Markup('<g class="c{}">{}</g>').format(series.colour, Markup().join(marks))
