"""Commands that tune language models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic_core import to_json

from prefloop.cli import file_options as files
from prefloop.cli import training_options as shared
from prefloop.cli.lm_sources import is_first, labelling, project_or_files, reading
from prefloop.cli.terminal import Json
from prefloop.cli.training_options import Out, Project, Seed
from prefloop.lm.settings import (
    NEW_TOKENS,
    TARGET_KL,
    DpoSettings,
    Epochs,
    Evaluation,
    LoopSettings,
    Method,
    PairChoice,
    PpoSettings,
    Tuning,
)

if TYPE_CHECKING:
    from prefloop.training.runs import Run

app = typer.Typer(help="Tune a language model on people's judgements.", no_args_is_help=True)


def _above_zero(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1e9:
        raise typer.BadParameter("it must be above 0")
    return value


def _positive(text: str) -> typer.models.OptionInfo:
    return typer.Option(callback=_above_zero, help=text)  # type: ignore[no-any-return]


Data = Annotated[
    list[str],
    typer.Argument(metavar="PROJECT | FILE...", help="A project, or files of any format."),
]
Model = Annotated[str, typer.Option(help="A causal model's Hugging Face name, or its folder.")]
Rank = Annotated[int, typer.Option(min=1, max=1024, help="Of the LoRA adapter.")]
BatchSize = Annotated[int, typer.Option(min=1, help="For each process. Less needs less memory.")]
MaxLength = Annotated[int, typer.Option(min=8, help="Tokens of a prompt and its response.")]
LearningRate = Annotated[float | None, _positive("Else it follows from the model's width.")]
NewTokens = Annotated[int, typer.Option(min=1, help="The length of a response.")]
Passes = Annotated[float, _positive("Passes over the data.")]
TestShare = Annotated[float, typer.Option(min=0, max=1, help="Of prompts, to hold out.")]
Beta = Annotated[float | None, _positive("A fixed KL penalty.")]
STEERED = "Nats per response. Without --beta, training steers to it."
OracleName = Annotated[
    str | None,
    typer.Option(metavar="MODULE:FUNCTION", help="score(prompt, response), a simulated labeller."),
]


@app.command()
def loop(
    prompts: Annotated[Path, typer.Argument(help="A file of prompts. It needs no responses.")],
    model: Model,
    method: Annotated[Method, typer.Option(help="On the pairs directly, or on a reward model.")],
    labels: Annotated[int, typer.Option(min=1, help="Answers in all. Raise it to go on.")],
    out: Out,
    oracle: OracleName = None,
    max_new_tokens: NewTokens = NEW_TOKENS,
    project: Project = None,
    pairs: Annotated[PairChoice, typer.Option(help="random is a baseline.")] = "chosen",
    beta: Beta = None,
    target_kl: Annotated[
        float | None,
        _positive(f"{STEERED} Else {TARGET_KL['dpo']:g} for DPO, {TARGET_KL['ppo']:g} for PPO."),
    ] = None,
    seed: Seed = 0,
    rank: Rank = Tuning.rank,
    batch_size: BatchSize = Tuning.batch_size,
    max_length: MaxLength = Tuning.max_length,
    learning_rate: LearningRate = None,
    as_json: Json = False,
) -> None:
    """Rounds of sampling, informative pairs, labels and training."""
    shared.require_extra("lm")
    score = shared.import_function(oracle, "--oracle") if oracle else None
    tuning = Tuning(model, seed, rank, batch_size, max_length, learning_rate)
    settings = LoopSettings(method, labels, max_new_tokens, pairs, beta, target_kl, oracle)
    with labelling([prompts], project, out, people=not score, quiet=as_json) as source:
        from prefloop.lm.loop import loop

        _report(loop(source, tuning, settings, score, out), out / "policy", as_json)


@app.command()
def sft(
    data: Data,
    model: Model,
    out: Out,
    preferred: Annotated[
        bool, typer.Option("--preferred", help="Also imitate the best-liked responses.")
    ] = False,
    epochs: Passes = 3,
    test_share: TestShare = Epochs.test_share,
    seed: Seed = 0,
    rank: Rank = Tuning.rank,
    batch_size: BatchSize = Tuning.batch_size,
    max_length: MaxLength = Tuning.max_length,
    learning_rate: LearningRate = None,
    as_json: Json = False,
) -> None:
    """Supervised tuning on demonstrations and corrections."""
    with reading(data) as source:
        from prefloop.lm import steps

        tuning = Tuning(model, seed, rank, batch_size, max_length, learning_rate)
        run = steps.sft(source, tuning, Epochs(epochs, test_share), out, preferred=preferred)
        _report(run, out / "policy", as_json)


@app.command()
def sample(
    data: Data,
    model: Model,
    n: Annotated[int, typer.Option("-n", min=1, max=2000, help="Responses to each prompt.")] = 4,
    source_name: Annotated[
        str | None, typer.Option("--source", help="Else the model's name, or its run's.")
    ] = None,
    max_new_tokens: NewTokens = NEW_TOKENS,
    temperature: Annotated[float, _positive("Higher is more varied.")] = 1,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", dir_okay=False, help="For files; else stdout.")
    ] = None,
    seed: Seed = 0,
    batch_size: BatchSize = Tuning.batch_size,
    max_length: MaxLength = Tuning.max_length,
) -> None:
    """Add a model's responses to a project, or write them as native lines."""
    files.keep_inputs(out, map(Path, data))
    with reading(data) as source:
        from prefloop.lm import responses
        from prefloop.lm.asking import upload

        _say("Sampling.")
        tuning = Tuning(model, seed, batch_size=batch_size, max_length=max_length)
        name = source_name or responses.source_name(model)
        batches = responses.sampled_lines(
            source.bundles(), tuning, name, n, max_new_tokens, temperature, _say
        )
        if is_first() and (out or not source.project):
            files.write_output((to_json(one) + b"\n" for lines in batches for one in lines), out)
        for lines in batches:
            if source.project:
                upload(source.project, lines)


@app.command()
def reward(
    data: Data,
    model: Model,
    out: Out,
    score: Annotated[
        str | None, typer.Option(metavar="NAME", help="Give every response its score, so named.")
    ] = None,
    epochs: Annotated[
        float,
        typer.Option(min=0, max=1000, help="Passes that tune the body. 0 fits the head only."),
    ] = 1,
    criterion: files.Criterion = "",
    test_share: TestShare = Epochs.test_share,
    seed: Seed = 0,
    rank: Rank = Tuning.rank,
    batch_size: BatchSize = Tuning.batch_size,
    max_length: MaxLength = Tuning.max_length,
    learning_rate: LearningRate = None,
    as_json: Json = False,
) -> None:
    """Train a reward model on the pairs, and test it on held-out prompts."""
    with reading(data) as source:
        from prefloop.lm import responses, steps
        from prefloop.lm.asking import upload

        tuning = Tuning(model, seed, rank, batch_size, max_length, learning_rate)
        run = steps.reward(source, tuning, Epochs(epochs, test_share), out, criterion)
        if score:
            lines = responses.scored_lines(source.bundles(), out / "reward", tuning, score)
            if source.project:
                upload(source.project, lines)
            elif is_first():
                files.write_output((to_json(one) + b"\n" for one in lines), out / "scores.jsonl")
        _report(run, out / "reward", as_json)


@app.command()
def ppo(
    data: Data,
    model: Model,
    reward: Annotated[Path, typer.Option(help="The folder OUT/reward of `prefloop lm reward`.")],
    out: Out,
    episodes: Annotated[int, typer.Option(min=1, help="Responses to sample in all.")] = 2048,
    max_new_tokens: NewTokens = NEW_TOKENS,
    beta: Beta = None,
    target_kl: Annotated[float, _positive(STEERED)] = PpoSettings.target_kl,
    rollouts: Annotated[int, typer.Option(min=2, help="Between updates.")] = PpoSettings.rollouts,
    epochs: Annotated[int, typer.Option(min=1, help="Over each rollout.")] = PpoSettings.epochs,
    test_share: TestShare = Epochs.test_share,
    seed: Seed = 0,
    rank: Rank = Tuning.rank,
    batch_size: BatchSize = Tuning.batch_size,
    max_length: MaxLength = Tuning.max_length,
    learning_rate: LearningRate = None,
    as_json: Json = False,
) -> None:
    """Maximise a reward model's score, less a penalty on leaving the starting model."""
    with reading(data) as source:
        from prefloop.lm import steps

        tuning = Tuning(model, seed, rank, batch_size, max_length, learning_rate)
        settings = PpoSettings(max_new_tokens, beta, target_kl, rollouts, epochs)
        run = steps.ppo(source, tuning, settings, out, reward, episodes, test_share)
        _report(run, out / "policy", as_json)


@app.command()
def dpo(
    data: Data,
    model: Model,
    out: Out,
    max_new_tokens: Annotated[
        int, typer.Option(min=1, help="The length of the responses that measure the KL.")
    ] = NEW_TOKENS,
    beta: Beta = None,
    target_kl: Annotated[float, _positive(STEERED)] = DpoSettings.target_kl,
    epochs: Passes = 2,
    criterion: files.Criterion = "",
    test_share: TestShare = Epochs.test_share,
    seed: Seed = 0,
    rank: Rank = Tuning.rank,
    batch_size: BatchSize = Tuning.batch_size,
    max_length: MaxLength = Tuning.max_length,
    learning_rate: LearningRate = None,
    as_json: Json = False,
) -> None:
    """Train on the pairs directly, and test the result on held-out prompts."""
    with reading(data) as source:
        from prefloop.lm import steps

        tuning = Tuning(model, seed, rank, batch_size, max_length, learning_rate)
        settings = DpoSettings(max_new_tokens, beta, target_kl)
        run = steps.dpo(source, tuning, Epochs(epochs, test_share), out, settings, criterion)
        _report(run, out / "policy", as_json)


@app.command()
def evaluate(
    data: Data,
    model: Model,
    reference: Annotated[str, typer.Option(help="The model to beat.")],
    out: Out,
    pairs: Annotated[int, typer.Option(min=1, max=100_000)] = Evaluation.pairs,
    reward: Annotated[
        str | None, typer.Option(help="A reward model, to set beside people.")
    ] = None,
    oracle: OracleName = None,
    project: Project = None,
    max_new_tokens: NewTokens = NEW_TOKENS,
    seed: Seed = 0,
    batch_size: BatchSize = Tuning.batch_size,
    max_length: MaxLength = Tuning.max_length,
    as_json: Json = False,
) -> None:
    """Have the labellers judge blind pairs against the reference, on unseen prompts."""
    shared.require_extra("lm")
    score = shared.import_function(oracle, "--oracle") if oracle else None
    slug, paths = project_or_files(data)
    tuning = Tuning(model, seed, batch_size=batch_size, max_length=max_length)
    settings = Evaluation(reference, pairs, max_new_tokens, reward, oracle)
    with labelling(paths, slug or project, out, people=not score, quiet=as_json) as source:
        from prefloop.lm.evaluate import evaluate

        _report(evaluate(source, tuning, settings, score, out), None, as_json)


def _say(line: str) -> None:
    if is_first():
        typer.echo(line, err=True)


def _report(run: "Run", written: Path | None, as_json: bool) -> None:
    if is_first():
        shared.print_outcome(run, written, as_json)
