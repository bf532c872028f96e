"""How well fits predicted answers before they were given."""

import numpy as np
import sqlalchemy as sa

from prefloop.feedback.observing import GOLD
from prefloop.learning.arrays import Floats
from prefloop.schemas.common import Interval
from prefloop.schemas.fits import AccuracyPoint, CalibrationBin, Learning
from prefloop.service.corpus.tables import uncounted_labellers
from prefloop.service.fits.results import latest_fit
from prefloop.service.labelling.tables import assignments
from prefloop.service.projects.project import Project
from prefloop.service.store.database import Database

RECENT = 200
BLIND_RULES = ("random", "all")
MOST_ANSWERS = 50_000
"""The curve and the calibration rest on a project's latest answers, up to this many."""


def learning(database: Database, project: Project) -> Learning:
    answers = (
        (assignments.c.project_id == project.id)
        & assignments.c.answered_at.is_not(None)
        & (assignments.c.state == "answered")
        & assignments.c.labeller_id.not_in(uncounted_labellers(project.id))
    )
    query = sa.select(*assignments.c["score", "rule"]).where(answers)
    with database.read() as connection:
        newest = query.order_by(assignments.c.answered_at.desc()).limit(MOST_ANSWERS)
        rows = connection.execute(newest).all()
    rows = rows[::-1]
    chance = np.array([None if rule == GOLD else score for score, rule in rows], dtype=np.float64)
    predicted = ~np.isnan(chance)
    # Chosen tasks are the hard ones, so only those drawn blind give a fair accuracy.
    blind = np.flatnonzero(predicted & np.array([rule in BLIND_RULES for _, rule in rows], bool))
    right = hits(chance[blind])
    earlier = max(project.row.handed - len(rows), 0) if len(rows) == MOST_ANSWERS else 0
    stretches = np.array_split(np.arange(len(blind)), np.clip(len(blind) // 20, 1, 20))
    fit = latest_fit(database, project.id)
    return Learning(
        accuracy=Interval.of_share(right[-RECENT:]) if len(right) else None,
        forecast=fit.forecast if fit else None,
        curve=[
            AccuracyPoint(
                answers=earlier + int(blind[at[-1]]) + 1, **dict(Interval.of_share(right[at]))
            )
            for at in stretches
            if len(at)
        ],
        calibration=calibration(chance[predicted]),
    )


def calibration(winner_chance: Floats) -> list[CalibrationBin]:
    """How often the favourite won, by the chance that it was given."""
    confidence = np.maximum(winner_chance, 1 - winner_chance)
    tenth = np.minimum((confidence * 10).astype(int), 9)
    return [
        CalibrationBin(
            predicted=confidence[tenth == at].mean(),
            **dict(Interval.of_share(hits(winner_chance[tenth == at]))),
        )
        for at in np.unique(tenth)
    ]


def hits(winner_chance: Floats) -> Floats:
    return np.heaviside(winner_chance - 0.5, 0.5)
