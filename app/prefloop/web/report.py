"""A fit of files as one HTML file, with the plots that a project's pages show."""

import numpy as np
from scipy.special import expit

from prefloop.learning.fit import settled_posterior
from prefloop.learning.holdout import decisive, split
from prefloop.learning.likelihoods import moderation
from prefloop.learning.observations import Outcome
from prefloop.learning.posterior import gap_variance
from prefloop.learning.terms import rows_of, votes_in
from prefloop.schemas.common import Interval
from prefloop.schemas.fits import AccuracyPoint, Learning
from prefloop.service.fits.accuracy import calibration, hits
from prefloop.service.fits.of_files import FileFit
from prefloop.web.plots import learning as plots
from prefloop.web.plots.rewards import prompt_plots
from prefloop.web.plots.sources import leaderboard_plot
from prefloop.web.templates import FRONTEND, environment

MOST_PROMPTS = 10
HELD_OUT, FEWEST_HELD_OUT = 0.2, 10


def report(result: FileFit) -> str:
    corpus, insights, learned = result.dataset.corpus, result.insights, _held_out(result)
    return environment.get_template("report.html").render(
        stylesheet=(FRONTEND / "static" / "prefloop.css").read_text(),
        result=result,
        board=insights.leaderboard.items and leaderboard_plot(insights.leaderboard),
        likes=insights.likes and plots.likes(insights.likes),
        curve=learned and plots.learning_curve(learned, 0),
        calibration=learned and plots.calibration(learned.calibration),
        prompts=[
            (
                corpus.prompt_ids[n],
                corpus.prompt_texts[n],
                prompt_plots(result.of_prompt(n), result.beta),
            )
            for n in np.unique(corpus.prompt)[:MOST_PROMPTS]
        ],
    )


def _held_out(result: FileFit) -> Learning | None:
    """Fits of growing shares of the votes predict those that are kept from them."""
    leading = max(result.model.shares, key=result.model.shares.__getitem__)
    votes = votes_in(result.dataset.observations.get(leading, []))
    seen, kept = split(votes, HELD_OUT, np.random.default_rng(0))
    kept = decisive(kept)
    if len(kept.a) < FEWEST_HELD_OUT:
        return None
    curve, posterior = [], None
    for count in np.geomspace(len(seen.a) / 16, len(seen.a), 5).round().astype(int):
        posterior = settled_posterior(result.features, [rows_of(seen, np.arange(count))], posterior)
        gap = posterior.reward[kept.a] - posterior.reward[kept.b]
        gap *= moderation(gap_variance(result.features, posterior, kept.a, kept.b))
        chance = expit(np.where(kept.outcome == Outcome.A, gap, -gap))
        curve.append(AccuracyPoint(answers=count, **dict(Interval.of_share(hits(chance)))))
    return Learning(accuracy=None, forecast=None, curve=curve, calibration=calibration(chance))
