"""One prompt's rewards and policies."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from prefloop.learning.shares import Z_90
from prefloop.service.fits.prompt import PromptResults
from prefloop.web.plots.drawing import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    legend_above,
    name_rows,
    narrow,
    plot,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_RESPONSES = 12
BETAS = np.geomspace(0.02, 50, 40)

Point = tuple[float, float]


def prompt_plots(results: PromptResults, beta: float) -> dict[str, str]:
    rows = results.table(beta)[:MOST_RESPONSES]
    names = tuple(row.id for row in rows)

    def trade_off(at: float) -> tuple[Point, Point]:
        rlhf, dpo = results.rlhf(at), results.dpo(at)
        return (rlhf.kl, rlhf.expected_reward), (dpo.kl, dpo.expected_reward)

    return {
        "rewards": _rewards(names, tuple((row.reward, row.sd) for row in rows)),
        "policies": _policies(names, tuple((row.reference, row.rlhf, row.dpo) for row in rows)),
        "frontier": _frontier(tuple(trade_off(at) for at in BETAS), trade_off(beta), beta),
    }


@plot
def _rewards(axes: Axes, names: tuple[str, ...], estimates: tuple[Point, ...]) -> None:
    reward, sd = np.array(estimates).T
    rows = range(len(names))
    axes.hlines(rows, reward - Z_90 * sd, reward + Z_90 * sd, color=BLUE, alpha=0.5, linewidth=3)
    axes.plot(reward, rows, "o", color=BLUE)
    axes.axvline(0, color=GREY, linewidth=1)
    axes.set_xlabel("reward, with its 90% interval")
    name_rows(axes, names, 0.36, most=20)
    narrow(axes)


@plot
def _policies(axes: Axes, names: tuple[str, ...], chances: tuple[tuple[float, ...], ...]) -> None:
    looks = ((-0.27, GREY, "reference"), (0, BLUE, "RLHF"), (0.27, GREEN, "DPO"))
    for policy, (shift, colour, label) in zip(np.array(chances).T, looks, strict=True):
        axes.barh(np.arange(len(names)) + shift, policy, 0.25, color=colour, label=label)
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.set_xlabel("probability")
    name_rows(axes, names, 0.36, most=20)
    narrow(axes)
    legend_above(axes)


@plot
def _frontier(
    axes: Axes, curves: tuple[tuple[Point, Point], ...], now: tuple[Point, Point], beta: float
) -> None:
    rlhf, dpo = np.array(curves).transpose(1, 2, 0)
    axes.plot(*rlhf, color=BLUE, label="RLHF")
    axes.plot(*dpo, "--", color=GREEN, label="DPO")
    axes.plot(*np.array(now).T, "o", color=ORANGE, label=f"beta {beta:g}")
    axes.set(xlabel="KL from the reference, in nats", ylabel="expected reward")
    narrow(axes)
    legend_above(axes)
