"""A training run's curves."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prefloop.schemas.runs import Chart
from prefloop.web.plots.drawing import BLUE, GREEN, GREY, ORANGE, legend_above, plot, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Line = tuple[str, tuple[tuple[float, float, tuple[float, float] | None], ...]]

COLOURS = (BLUE, ORANGE, GREEN, GREY, "#a55fd0", "#d04f6a")
MARKED_UP_TO = 30


def curves(chart: Chart) -> str:
    lines = tuple(
        (name, tuple((point.x, point.y, point.interval) for point in points))
        for name, points in chart.lines.items()
    )
    return _curves(chart.x, lines)


@plot
def _curves(axes: Axes, counted: str, lines: tuple[Line, ...]) -> None:
    for (name, points), colour in zip(lines, COLOURS, strict=False):
        x, y = [point[0] for point in points], [point[1] for point in points]
        shape = "o-" if len(points) <= MARKED_UP_TO else "-"
        # Matplotlib leaves a label out of the legend if it starts with an underscore.
        axes.plot(x, y, shape, color=colour, markersize=4, label=f" {shorten(name)}")
        if spans := [(at, *interval) for at, _, interval in points if interval]:
            axes.vlines(*zip(*spans, strict=True), color=colour, alpha=0.4, linewidth=2)
    axes.set_xlabel(shorten(counted))
    axes.locator_params(axis="x", integer=True, nbins=6, min_n_ticks=1)
    if lines:
        legend_above(axes)
