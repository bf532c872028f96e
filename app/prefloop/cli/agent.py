"""Commands that teach agents."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError

import prefloop
from prefloop.agents.settings import (
    STEPS,
    TRUE_REWARD,
    Algorithm,
    QueryChoice,
    Teaching,
    Temperament,
)
from prefloop.cli import embedded
from prefloop.cli import training_options as shared
from prefloop.cli.file_options import Encoding
from prefloop.cli.projects import Slug
from prefloop.cli.terminal import Json, print_json, print_table
from prefloop.cli.training_options import Out, Project, Seed
from prefloop.formats.errors import explain
from prefloop.training.errors import TrainingError

if TYPE_CHECKING:
    from prefloop.agents.truth import Truth

app = typer.Typer(help="Teach a Gymnasium agent from people's feedback.", no_args_is_help=True)

GOAL = "Judge how well the agent does its task."


def _simulated(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="A simulated labeller", **more)


Oracle = Annotated[
    str | None, _simulated(f"{TRUE_REWARD}, or module:function of (observation, action).")
]
Goal = Annotated[str, typer.Option(help="What labellers should look for. It heads each task.")]
Labels = Annotated[int, typer.Option(min=1, help="Answers in all. Raise it to go on.")]


@app.command()
def train(
    env: Annotated[str, typer.Argument(help="A Gymnasium id, or module:id for your own.")],
    algorithm: Annotated[Algorithm, typer.Option()],
    labels: Labels,
    out: Out,
    seed: Seed = 0,
    goal: Goal = GOAL,
    ask: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND[:OPTION=VALUE,...]",
            help="A kind of feedback, such as comparison, sketch or marks. Repeat it for several.",
        ),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1000,
            help=f"Else {STEPS['ppo']:,} for PPO, {STEPS['dqn']:,} for DQN. "
            "It takes more while it waits for labels.",
        ),
    ] = None,
    clip_steps: Annotated[int, typer.Option(min=2, max=2000)] = Teaching.clip_steps,
    discount: Annotated[
        float, typer.Option(min=0.5, max=1, help="Within a clip.")
    ] = Teaching.discount,
    ensemble: Annotated[
        int, typer.Option(min=1, max=16, help="Reward networks.")
    ] = Teaching.ensemble,
    queries: Annotated[QueryChoice, typer.Option(help="random is a baseline.")] = "disagreement",
    features: Annotated[
        str | None,
        typer.Option(metavar="MODULE:FUNCTION", help="Named numbers of (observation, action)."),
    ] = None,
    reader: Annotated[
        str | None, typer.Option(help="An endpoint's model, to read comments.")
    ] = None,
    project: Project = None,
    oracle: Oracle = None,
    oracle_noise: Annotated[float, _simulated("Logistic, on a gap in return.", min=0)] = 0,
    oracle_discount: Annotated[float, _simulated("Below 1 it is short-sighted.", min=0, max=1)] = 1,
    oracle_indifference: Annotated[float, _simulated("A gap up to this is a tie.", min=0)] = 0,
    oracle_face: Annotated[
        float | None, _simulated("It reacts too, with this correlation.", min=-1, max=1)
    ] = None,
    expert: Annotated[
        Path | None, _simulated("The policy.zip that it plays by.", exists=True, dir_okay=False)
    ] = None,
    as_json: Json = False,
) -> None:
    """Learn a reward from feedback on the agent's behaviour, and train the agent on it."""
    shared.require_extra("agents")
    questions = _questions(ask or [])
    steps = steps or STEPS[algorithm]
    settings = Teaching(
        env, algorithm, labels, steps, seed, clip_steps, discount, ensemble, queries
    )
    temperament = Temperament(oracle_noise, oracle_discount, oracle_indifference, oracle_face)
    if not oracle and (expert or temperament != Temperament()):
        raise typer.BadParameter(f"a simulated labeller's options need --oracle {TRUE_REWARD}")
    own = not (project or embedded.is_configured())
    if own and reader:
        raise typer.BadParameter("--reader needs a service with an endpoint: set PREFLOOP_URL")
    if not reader and any(one["kind"] == "remark" for one in questions):
        raise typer.BadParameter("remarks teach only when a model reads them: give --reader")
    shared.import_from_here()
    with embedded.service_for(out, embedded=own) as connect:
        from prefloop.agents.environments import check_env
        from prefloop.agents.loop import Help, teach
        from prefloop.agents.saved import load_policy

        check_env(env, algorithm, drawn=not oracle)
        given = Help(
            _truth(env, oracle),
            temperament if oracle else None,
            load_policy(expert, algorithm) if expert else None,
            shared.import_function(features, "--features") if features else None,
            reader,
            goal,
            {"oracle": oracle, "features": features, "expert": expert.name if expert else None},
        )
        client = connect()
        opened = embedded.open_project(client, project, out)
        if questions:
            opened.change(questions=questions)
        embedded.print_links(client, opened, embedded=own, people=not oracle, err=as_json)
        shared.print_outcome(teach(opened, settings, given, out), out / "policy.zip", as_json)


@app.command()
def compare(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A run's.")],
    labels: Labels = 50,
    goal: Goal = GOAL,
    oracle: Oracle = None,
    as_json: Json = False,
) -> None:
    """Have people judge a run's checkpoints against each other blind, and print the leaderboard."""
    shared.require_extra("agents")
    from prefloop.training.runs import record_in

    run = record_in(folder)
    if not (run and run.project and run.report.kind == "agent train"):
        raise TrainingError(f"{folder} holds no run of `prefloop agent train`")
    shared.import_from_here()
    own = (folder / embedded.FOLDER).is_dir()
    with embedded.service_for(folder, embedded=own) as connect:
        from prefloop.agents.contest import contest

        client = connect()
        project = client.project(run.project)
        embedded.print_links(client, project, embedded=own, people=not oracle, err=as_json)
        truth = _truth(str(run.report.settings["env"]), oracle) if oracle else None
        board = contest(project, run, folder, labels, truth, goal)
    rows = [(one.source, one.score, one.low, one.high, one.votes) for one in board]
    headings = ("checkpoint", "score", "5%", "95%", "votes")
    print_json(board) if as_json else print_table("Checkpoints", headings, rows)


@app.command()
def react(
    slug: Slug,
    files: Annotated[list[Path], typer.Argument(help="Timed readings, such as OpenFace's CSV.")],
    labeller: Annotated[str, typer.Option(help="Whose face or gestures they are.")],
    start: Annotated[float, typer.Option(help="The time in a file at which its clip began.")] = 0,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Import readings that were taken while someone watched clips."""
    from prefloop.agents.reactions import reaction_lines

    with prefloop.Client() as client:
        project = client.project(slug)
        report = project.add(reaction_lines(project, files, labeller, start, encoding))
    print_json(report) if as_json else typer.echo(
        f"Added {report.added:,} readings; {report.known:,} were known."
    )


def _truth(env: str, oracle: str | None) -> "Truth":
    from prefloop.agents.truth import Truth

    is_own = oracle not in (None, TRUE_REWARD)
    return Truth(env, shared.import_function(oracle, "--oracle") if oracle and is_own else None)


def _questions(asked: list[str]) -> list[dict[str, Any]]:
    from prefloop.feedback.registry import QUESTIONS
    from prefloop.schemas.projects import ProjectSettings

    questions, refusal = [], partial(typer.BadParameter, param_hint="--ask")
    for one in asked:
        kind, _, options = one.partition(":")
        if kind not in QUESTIONS:
            raise refusal(f"{kind!r} is none of {', '.join(QUESTIONS)}; for several, repeat --ask")
        question: dict[str, Any] = {"kind": kind}
        known = [name for name in QUESTIONS[kind].model_fields if name != "kind"]
        for option in filter(None, options.split(",")):
            name, equals, value = map(str.strip, option.partition("="))
            if name not in known:
                raise refusal(f"a {kind} has no option {name!r}; it has {', '.join(known)}")
            question[name] = value if equals else True
        questions.append(question)
    try:
        if questions:
            ProjectSettings.model_validate({"questions": questions})
    except ValidationError as error:
        raise refusal(explain(error)) from None
    return questions
