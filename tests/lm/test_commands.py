"""Every `prefloop lm` command, on tiny models."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from prefloop.lm import trainers
from prefloop.lm.reward_model import load_reward_model
from prefloop.training.errors import TrainingError
from prefloop.training.runs import Run, record_in
from tests.lm import tastes
from tests.lm.conftest import good_share
from tests.support.corpus import write_lines
from tests.support.postgres import free_port

TASTES = "tests.lm.tastes"
PROMPTS = [{"id": f"p{n}", "prompt": f"Say {n}", "responses": []} for n in range(30)]
SHORT, BRISK = ("--max-new-tokens", 5), ("--learning-rate", 0.02)


def judge(task):
    a, b = (tastes.goodness("", one["text"]) for one in task["candidates"])
    return {"choice": "a" if a > b else "b" if b > a else "tie"}


def preferences(file, count=48):
    rows = [
        {"prompt": f"Say {n}", "chosen": " good good", "rejected": " bad tea"} for n in range(count)
    ]
    return write_lines(file, rows)


def test_every_step_on_a_project(sqlite_service, command, chat_model, tmp_path):
    def lm(step, *arguments, out=None):
        folder = ["--out", tmp_path / (out or step), "--json"]
        return json.loads(command("lm", step, project.slug, *arguments, *folder))

    chats = [one | {"prompt": [{"role": "user", "content": one["prompt"]}]} for one in PROMPTS]
    project = sqlite_service.project(chats, questions=[{"kind": "demonstration"}])
    sqlite_service.labeller(project).label(lambda _: {"text": " sun good bad rain"}, 12)
    lm("sft", "--model", chat_model, "--epochs", 1, "--test-share", 0.3)
    start = ("--model", tmp_path / "sft" / "policy", "--test-share", 0.3)

    for _ in range(2):
        command("lm", "sample", project.slug, *start[:2], *SHORT)
    source = record_in(tmp_path / "sft").id
    assert sum(r.source == source for p in project.prompts() for r in p.responses) == 4 * 30

    project.change(questions=[{"kind": "comparison"}], selection="random")
    sqlite_service.labeller(project).label(judge, 150)
    careless = sqlite_service.labeller(project)
    careless.label(lambda _: {"choice": "a"}, 10)
    project.set_labeller(careless.id, "excluded")

    reward = lm("reward", *start, "--score", "tiny")
    assert reward["accuracy"]["value"] > 0.8
    assert all("tiny" in r.scores for p in project.prompts() for r in p.responses)
    good, bad = load_reward_model(tmp_path / "reward" / "reward").score("Say", [" good", " bad"])
    assert good > bad

    scorer = ("--reward", tmp_path / "reward" / "reward")
    runs = [
        reward,
        lm("dpo", *start, *SHORT, *BRISK),
        lm("ppo", *start, *scorer, *SHORT, *BRISK, "--episodes", 512),
    ]
    theirs = {one.id for one in project.judgements(labeller=careless.name)}
    for run in runs:
        used = set(project.run_judgements(run["id"]))
        assert len(used) > 40
        assert not used & theirs
    for step in ("dpo", "ppo"):
        assert good_share(tmp_path / step / "policy") > good_share(start[1]) + 0.1

    against = ("--model", tmp_path / "ppo" / "policy", "--reference", start[1], *scorer, *SHORT)
    liked = lm("evaluate", *against, "--pairs", 40, "--oracle", f"{TASTES}:goodness")
    assert liked["win_rate"]["low"] > 0.5
    assert (liked["kl"] > 0.5, liked["warnings"]) == (True, {})
    judged = {one.prompt_id for one in project.judgements(labeller="simulated-oracle")}
    trained = set(project.run_judgements(reward["id"]))
    assert not judged & {one.prompt_id for one in project.judgements() if one.id in trained}

    given = ("--pairs", 40, "--seed", 1, "--oracle", f"{TASTES}:contrary")
    disliked = lm("evaluate", *against, *given, out="contrary")
    assert "labellers do not see it" in disliked["warnings"]["disagreement"]
    page = sqlite_service.admin.get(f"{sqlite_service.url}{project.path}/training").text
    assert "labellers do not see it" in page
    assert "Plot: Wins against the reference" in page


@pytest.mark.parametrize("method", ["dpo", "ppo"])
def test_the_loop_learns_from_exactly_its_labels_and_goes_on(command, base_model, tmp_path, method):
    prompts, out = write_lines(tmp_path / "prompts.jsonl", PROMPTS), tmp_path / "run"
    given = ["--model", base_model, "--method", method, "--oracle", f"{TASTES}:goodness", *SHORT]
    tastes.asked.clear()
    for labels, is_repeated in ((60, False), (60, True), (120, False)):
        said = command("lm", "loop", prompts, *given, *BRISK, "--labels", labels, "--out", out)
        assert ("raise --labels to go on" in said) == is_repeated
        assert len(tastes.asked) == 2 * labels
    assert good_share(out / "policy") > 0.25
    (wins,) = (one for one in record_in(out).report.charts if one.title.startswith("Wins"))
    assert wins.lines.keys() == {"labellers", "reward model"}


def test_the_loop_unlearns_an_excluded_labellers_votes(
    sqlite_service, command, base_model, tmp_path
):
    prompts, out = write_lines(tmp_path / "prompts.jsonl", PROMPTS), tmp_path / "run"
    project = sqlite_service.project(selection="requested")
    votes = [
        {"prompt": f"Say {n}", "chosen": " bad", "rejected": " good", "labeller": "x"}
        for n in range(200)
    ]
    project.import_files(write_lines(tmp_path / "votes.jsonl", votes))
    given = ["--model", base_model, "--method", "dpo", "--oracle", f"{TASTES}:goodness", *SHORT]
    given += [*BRISK, "--project", project.slug, "--out", out]
    assert "200 other judgements" in command("lm", "loop", prompts, *given, "--labels", 20)
    assert good_share(out / "policy") < 0.1
    project.set_labeller("x", "excluded")
    command("lm", "loop", prompts, *given, "--labels", 80)
    assert good_share(out / "policy") > 0.17
    assert set(record_in(out).judgements) <= {
        j.id for j in project.judgements(labeller="simulated-oracle")
    }


@pytest.mark.parametrize("step", ["sft", "dpo", "reward", "ppo"])
def test_a_stopped_run_resumes_to_the_same_model(command, base_model, tmp_path, monkeypatch, step):
    data = preferences(tmp_path / "pairs.jsonl")
    given = [data, "--model", base_model, *{"sft": ["--preferred"], "dpo": SHORT}.get(step, [])]
    if step == "ppo":
        command("lm", "reward", *given, "--epochs", 0, "--out", tmp_path / "scorer")
        given += ["--reward", tmp_path / "scorer" / "reward", "--episodes", 256, *SHORT]
    whole = ("lm", step, *given, "--out", tmp_path / "whole")
    assert "done already" not in command(*whole)
    assert re.match("The run .* is done already.* another --out", again := command(*whole))
    assert "Wrote" not in again
    assert json.loads(command(*whole, "--json"))["done_already"]

    monkeypatch.setattr(trainers, "CHECKPOINT_SECONDS", 0)
    advance, shares = Run.advance, []

    def stop_once(self, done, message):
        shares.append(done)
        if done > 0.6 and sum(share > 0.6 for share in shares) == 1:
            raise TrainingError("stopped")
        advance(self, done, message)

    monkeypatch.setattr(Run, "advance", stop_once)
    with pytest.raises(TrainingError, match="stopped"):
        command("lm", step, *given, "--out", tmp_path / "stopped")
    before = len(shares)
    command("lm", step, *given, "--out", tmp_path / "stopped")
    assert min(share for share in shares[before:] if share) > 0.5
    first, resumed = (
        next((tmp_path / n).glob("*/model.safetensors")) for n in ("whole", "stopped")
    )
    assert first.read_bytes() == resumed.read_bytes()


def test_dpo_keeps_to_its_kl_on_votes_that_never_disagree(command, base_model, tmp_path):
    def lm(step, out, *more):
        given = [data, "--max-new-tokens", 16, "--out", tmp_path / out, "--json"]
        return json.loads(command("lm", step, *given, *more))

    data = preferences(tmp_path / "pairs.jsonl")
    start = ("--model", base_model, "--learning-rate", 0.1, "--test-share", 0.3)
    steered = lm("dpo", "steered", *start, "--target-kl", 2)
    assert steered["kl"] == pytest.approx(2, abs=1)
    assert (steered["accuracy"]["value"], steered["warnings"]) == (1, {})

    fixed = lm("dpo", "fixed", *start, "--beta", 0.1)
    assert (fixed["beta"], fixed["kl"] > 15) == (0.1, True)
    against = ("--model", tmp_path / "fixed" / "policy", "--reference", base_model, "--pairs", 4)
    judged = lm("evaluate", "judged", *against, "--oracle", f"{TASTES}:goodness")
    assert all("repeats itself" in run["warnings"]["repetition"] for run in (fixed, judged))


def test_text_longer_than_the_context_is_cut_and_reported(command, base_model, tmp_path):
    rows = [{"prompt": "x" * 900, "chosen": " good" * 99 + "<end>", "rejected": ""}] * 4
    given = [write_lines(tmp_path / "long.jsonl", rows), "--model", base_model, "--test-share", 0]
    for step in ("sft", "dpo"):
        more = ["--preferred"] if step == "sft" else SHORT
        said = json.loads(command("lm", step, *given, *more, "--out", tmp_path / step, "--json"))
        assert "lost the middle" in said["warnings"]["cuts"]
        assert 0 < good_share(tmp_path / step / "policy") < 1


def test_samples_from_files_are_native_lines(command, base_model, tmp_path):
    prompts = write_lines(tmp_path / "prompts.jsonl", PROMPTS[:3])
    asked = ["lm", "sample", prompts, "--model", base_model, "-n", 2, "--source", "tiny", *SHORT]
    (tmp_path / "samples.jsonl").write_text(command(*asked))
    assert command(*asked) == (tmp_path / "samples.jsonl").read_text()
    fitted = json.loads(command("fit", tmp_path / "samples.jsonl", "--json"))
    assert [one["id"] for one in fitted["responses"]] == ["tiny-1", "tiny-2"] * 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sft"], "no demonstration or correction.*--preferred"),
        (["dpo", "--test-share", 1], "no pair with a winner.*holds out 100%"),
        (["ppo", "--reward", "."], "is no reward model"),
        (["loop", "--method", "dpo", "--labels", 4, "--oracle", "nowhere:f"], "No module named"),
        (["loop", "--method", "dpo", "--labels", 4], "128 leaves no room"),
        (
            ["loop", "--method", "dpo", "--labels", 4, *SHORT, "--oracle", f"{TASTES}:wordy"],
            "no number",
        ),
    ],
)
def test_what_cannot_work_says_why(command, base_model, tmp_path, arguments, cause):
    data = preferences(tmp_path / "pairs.jsonl", 4)
    with pytest.raises(TrainingError, match=cause):
        command(
            "lm",
            arguments[0],
            data,
            *arguments[1:],
            "--model",
            base_model,
            "--out",
            tmp_path / "out",
        )


def test_a_command_with_a_typo_can_be_mended_and_repeated(command, base_model, tmp_path):
    given = ["lm", "dpo", preferences(tmp_path / "pairs.jsonl", 20), "--out", tmp_path / "out"]
    given += SHORT
    with pytest.raises(TrainingError, match="cannot load the model"):
        command(*given, "--model", tmp_path / "nothing")
    assert "held-out prompts" in command(*given, "--model", base_model, "--test-share", 0.5)
    assert json.loads((tmp_path / "out/policy/config.json").read_text())["use_cache"]


def test_a_folder_that_holds_another_model_is_left_alone(command, base_model, tmp_path):
    (tmp_path / "policy").mkdir()
    with pytest.raises(TrainingError, match="would be overwritten"):
        command(
            "lm", "dpo", preferences(tmp_path / "p.jsonl"), "--model", base_model, "--out", tmp_path
        )


@pytest.mark.parametrize("method", ["dpo", "ppo"])
def test_two_processes_share_a_loop_with_its_own_service(base_model, tmp_path, method):
    prompts = write_lines(tmp_path / "prompts.jsonl", PROMPTS)
    launch = f"""{Path(sys.executable).with_name("accelerate")} launch --multi_gpu --num_processes 2
        --main_process_port {free_port()} -m prefloop lm loop {prompts}
        --model {base_model} --method {method} --oracle {TASTES}:goodness --labels 99
        --max-new-tokens 5 --batch-size 4 --learning-rate 0.02 --out {tmp_path / "run"}"""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFLOOP_")}
    if torch.cuda.device_count() == 1:
        environment["CUDA_VISIBLE_DEVICES"] = ""  # two processes cannot share it
    done = subprocess.run(launch.split(), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.count("Tuned on 99 labels") == 1
    assert good_share(tmp_path / "run" / "policy") > 0.2
