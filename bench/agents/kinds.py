"""Return against a simulated labeller's time on Pendulum-v1, for each kind of feedback.

python -m bench.agents.kinds RESULTS.json [--plot FILE] [--only MIX ...]

RESULTS keeps each run, so the command goes on from where it stopped.
"""

import argparse
import json
import secrets
import tempfile
import threading
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

from bench.markdown import begin_table, print_row
from prefloop.agents.loop import Help, teach
from prefloop.agents.oracle import PRAISE
from prefloop.agents.settings import Teaching, Temperament
from prefloop.agents.truth import Truth
from tests.agents.worlds import swing_up
from tests.generation.servers import Mock
from tests.support.service import Service

ENV, STEPS, GOOD_ENOUGH, SEEDS = "Pendulum-v1", 60_000, -250, 3
MINUTES = (0.5, 1, 2, 4, 8)
SECONDS = {
    "comparison": 10,
    "ranking": 25,
    "best": 15,
    "rating": 6,
    "good_bad": 5,
    "sketch": 15,
    "marks": 10,
    "remark": 20,
    "weights": 60,
    "demonstration": 30,
    "correction": 20,
    "intervention": 30,
}
"""Assumed, for one answer on clips of two seconds."""
MIXES = {
    **{kind: (0, kind) for kind in SECONDS},
    "comparison, with a face": (0, "comparison"),
    "two demonstrations, then comparisons": (2, "comparison"),
}
"""How many demonstrations come first, and the kind that follows."""
FACE = 0.7


def run(service, reader, mix, minutes, seed):
    shown, main = MIXES[mix]
    labels = shown + int((60 * minutes - shown * SECONDS["demonstration"]) // SECONDS[main])
    if labels <= shown:
        return None
    questions = [{"kind": main, "after": shown}]
    questions += [{"kind": "demonstration", "until": shown}] if shown else []
    project = service.project(selection="requested", questions=questions)
    temperament = Temperament(noise=5, face=FACE if "face" in mix else None)
    given = Help(Truth(ENV), temperament, swing_up, reader=reader)
    with tempfile.TemporaryDirectory() as folder:
        done = teach(project, Teaching(ENV, "ppo", labels, STEPS, seed), given, Path(folder))
    project.delete()
    return done.record.result["true_return"]


def is_solved(returns):
    return sum(value >= GOOD_ENOUGH for value in returns) > SEEDS / 2


def measure(file, mixes):
    """Finds the least time in which most seeds succeed. One that cannot change that is not run."""
    results = json.loads(file.read_text()) if file.exists() else {}
    with (
        tempfile.TemporaryDirectory() as home,
        Service(Path(home, "home")) as service,
        Mock() as mock,
    ):
        # It stands in for a model that reads the simulated labeller's two sentences rightly.
        mock.answer = lambda body: json.dumps(
            {"A": "praised" if PRAISE in str(body) else "criticised"}
        )
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        service.client.set_endpoint(secrets.token_hex(4), mock.url, mock.model)

        def solves(mix, minutes):
            returns = results.setdefault(mix, {}).setdefault(str(minutes), [])
            while not is_solved(returns) and is_solved(returns + [0] * (SEEDS - len(returns))):
                if (value := run(service, mock.model, mix, minutes, len(returns))) is None:
                    break
                returns.append(value)
                file.write_text(json.dumps(results))
            return is_solved(returns)

        for mix in mixes:
            # From two minutes, down while it succeeds or up while it fails.
            if solves(mix, 2):
                _ = solves(mix, 1) and solves(mix, 0.5)
            else:
                _ = solves(mix, 4) or (mix == "comparison" and solves(mix, 8))
        mock.shutdown()
    return results


def plot(results, file):
    figure = Figure(figsize=(8.5, 4.4), layout="tight")
    axes = figure.add_subplot()
    for (mix, by_minutes), mark in zip(results.items(), "osD^v<>PX*hp12", strict=False):
        points = sorted((float(minutes), median(own)) for minutes, own in by_minutes.items() if own)
        style = {"color": "black", "linewidth": 2.5} if mix == "comparison" else {"linewidth": 1.2}
        axes.plot(*zip(*points, strict=True), marker=mark, label=mix, **style)
    axes.axhline(GOOD_ENOUGH, color="grey", linestyle=":")
    axes.set_xscale("log")
    axes.set_xticks(MINUTES[:-1], map(str, MINUTES[:-1]))
    axes.minorticks_off()
    axes.set(xlabel="minutes of a simulated labeller's time", ylabel=f"true return on {ENV}")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(file, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--plot")
    parser.add_argument("--only", nargs="*", choices=MIXES, default=list(MIXES))
    arguments = parser.parse_args()
    found = measure(arguments.results, arguments.only)
    begin_table("Median true return", "Feedback", *(f"{minutes} min" for minutes in MINUTES))
    for mix, own in found.items():
        cells = [own.get(str(minutes)) for minutes in MINUTES]
        print_row(mix, *(f"{median(one):.0f}" if one else "" for one in cells))
    if arguments.plot:
        plot(found, arguments.plot)
