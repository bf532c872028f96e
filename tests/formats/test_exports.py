import csv
import io
import math
from typing import get_args

import pytest

from prefloop.formats.bundles import Bundle, ResponseResult
from prefloop.formats.options import ExportFormat, ExportOptions
from prefloop.formats.writing import describe, write

TABLE = "prompt,a,b,winner\n"
CLEAR_AND_CLOSE = TABLE + "Q,X,Y,a\n" * 30 + "Q,Y,X,a\n" + "R,V,W,b\n" * 6 + "R,V,W,a\n" * 5


def csv_rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def test_a_native_export_with_history_loses_nothing(files, every_kind):
    assert files.rows(every_kind, history=True) == every_kind


def test_replaced_and_excluded_judgements_come_only_with_history(files, every_kind):
    current = [line for line in every_kind if not line.keys() & {"replaced", "excluded"}]
    assert files.rows(every_kind) == current
    for format in ("trl-preference", "trl-unpaired", "arena"):
        assert files.rows(every_kind, format=format, history=True) == files.rows(
            current, format=format
        )


def test_each_kind_gives_the_pairs_that_it_implies(files, every_kind):
    rows = files.rows(every_kind, format="trl-preference")
    assert rows[0]["prompt"] == "\n\nSystem: Be brief.\n\nHuman: Hi\n\nAssistant:"
    assert [(row["chosen"].strip(), row["rejected"].strip()) for row in rows] == [
        ("votes y", "votes x"),
        *(("ranking y", "ranking x"), ("ranking y", "ranking z")),
        *(("best z", "best x"), ("best z", "best y")),
        ("rating x", "rating y"),  # another labeller rated z
        ("good_bad y", "good_bad x"),
        ("correction y", "correction x"),
    ]


def test_each_kind_gives_the_good_and_bad_labels_that_it_implies(files, every_kind):
    rows = files.rows(every_kind, format="trl-unpaired")
    good = [row["completion"].strip() for row in rows if row["label"] is True]
    bad = [row["completion"].strip() for row in rows if row["label"] is False]
    assert good == [
        *("votes y", "ranking y", "best z", "rating x"),
        *("good_bad y", "correction y", "demonstration z"),
    ]
    assert bad == [
        *("votes x", "votes x", "votes z", "ranking x", "ranking z", "best x", "best y"),
        *("rating z", "good_bad x", "correction x"),
    ]


def test_supervised_data_holds_what_was_written_marked_good_or_best(files, every_kind):
    rows = files.rows(every_kind, format="trl-sft-conversational")
    assert [row["completion"][0]["content"] for row in rows] == [
        *("votes y", "ranking y", "best z", "rating x"),
        *("good_bad y", "correction y", "demonstration z"),
    ]


def test_training_data_follows_the_named_criterion(files, every_kind):
    (row,) = files.rows(every_kind, format="trl-preference", criterion="tone")
    assert (row["chosen"], row["rejected"]) == (" votes z", " votes x")


def test_a_researchers_ruling_replaces_the_votes_on_its_pair(files):
    prompt = {"id": "p", "prompt": "Q", "responses": [{"id": i, "text": i} for i in "xy"]}
    vote = {"prompt_id": "p", "a": "x", "b": "y", "winner": "a"}
    ruling = vote | {"a": "y", "b": "x", "settles": True}
    rows = files.rows([prompt, vote, vote, ruling], format="trl-preference")
    assert [row["chosen"] for row in rows] == ["y"]


def test_the_fit_gives_one_pair_per_comparison_with_margin_and_confidence(files):
    clear, close = files.rows(CLEAR_AND_CLOSE, format="trl-preference", pairs="fit")
    assert (clear["chosen"], close["chosen"]) == ("X", "W")
    assert clear["margin"] > 1 > close["margin"] > 0
    assert clear["confidence"] > 0.99 > 0.9 > close["confidence"] > 0.5


@pytest.mark.parametrize(("pairs", "count"), [("fit", 1), ("votes", 30)])
def test_the_confidence_filter_drops_close_pairs_and_votes_against_the_fit(files, pairs, count):
    rows = files.rows(CLEAR_AND_CLOSE, format="trl-preference", pairs=pairs, min_confidence=0.95)
    assert [row["chosen"] for row in rows] == ["X"] * count


def test_the_fit_labels_each_response_once_and_picks_the_best(files):
    fitted = {"pairs": "fit", "min_confidence": 0.95}
    rows = files.rows(CLEAR_AND_CLOSE, format="trl-unpaired", **fitted)
    assert [(row["completion"], row["label"]) for row in rows] == [("X", True), ("Y", False)]
    assert files.rows(CLEAR_AND_CLOSE, format="trl-sft", **fitted) == [
        {"prompt": "Q", "completion": "X"}
    ]


def test_a_response_newer_than_the_fit_is_left_out_of_fitted_pairs(files):
    (bundle,) = files.bundles(TABLE + "Q,X,Y,b\nQ,X,Z,b\n")
    results = [ResponseResult(0.5, 0.5, 0.7, 0.7), ResponseResult(-0.5, 0.5, 0.3, 0.3), None]
    options = ExportOptions(format="trl-preference", pairs="fit")
    data = b"".join(write([Bundle(bundle.prompt, bundle.judgements, results)], options))
    assert data.startswith(b'{"prompt":"Q","chosen":"X","rejected":"Y","margin":1.0,')
    assert b'"confidence":0.8413' in data  # one standard deviation
    assert data.count(b"\n") == 1


def test_a_table_of_rewards_holds_each_prompts_policy_at_the_given_beta(files):
    x, y, *_ = rows = files.rows(CLEAR_AND_CLOSE, format="rewards", beta=2)
    assert x["rlhf"] / y["rlhf"] == pytest.approx(math.exp((x["reward"] - y["reward"]) / 2))
    table = csv_rows(files.export(CLEAR_AND_CLOSE, format="rewards-csv", beta=2))
    assert [float(row["reward"]) for row in table] == pytest.approx([r["reward"] for r in rows])


def test_splits_part_the_prompts_and_a_prompt_keeps_its_side_as_data_grows(files):
    def prompts(count, split):
        table = TABLE + "".join(f"Q{n},X,Y,a\nQ{n},Y,Z,b\n" for n in range(count))
        rows = files.rows(table, format="trl-preference", split=split, test_share=0.25)
        return {row["prompt"] for row in rows}

    train, test = prompts(400, "train"), prompts(400, "test")
    assert (len(train | test), train & test) == (400, set())
    assert 70 < len(test) < 130
    assert prompts(100, "test") < test


def test_the_spreadsheet_of_votes_lists_every_kind_and_brings_its_votes_back(files, every_kind):
    exported = files.export(every_kind, format="votes-csv")
    rows = csv_rows(exported)
    assert len({row["kind"] for row in rows}) == 9
    assert [row["value"] for row in rows if row["kind"] == "rating"] == ["5", "3", "1"]
    assert files.votes(exported)[:4] == files.votes(files.export(every_kind[:7]))
    assert len(files.votes(every_kind[:4], files.export(every_kind[:4], format="votes-csv"))) == 3


@pytest.mark.parametrize("format", ["arena", "votes-csv"])
def test_votes_without_texts_come_back_from_an_export(files, format):
    battles = [{"model_a": "m", "model_b": "n", "winner": "tie (bothbad)"}]
    assert files.votes(files.export(battles, format=format)) == [("", None, None, "both_bad")]
    assert files.export(battles, format="trl-unpaired") == b""


@pytest.mark.parametrize("format", get_args(ExportFormat))
def test_hugging_face_datasets_loads_the_export(shared, files, monkeypatch, format):
    for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("HF_HOME", str(files.folder))
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    samples = ["anthropic_hh/helpful.jsonl", "arena_battles/mt_bench_human.jsonl"]
    data = files.export(*(shared / "formats" / name for name in samples), format=format)
    suffix, _ = describe(ExportOptions(format=format))
    path = files.save(data).rename(files.folder / f"export{suffix}")
    loader = datasets.Dataset.from_csv if suffix == ".csv" else datasets.Dataset.from_json
    loaded = loader(str(path), cache_dir=str(files.folder))
    rows = csv_rows(data) if suffix == ".csv" else data.splitlines()
    assert len(loaded) == len(rows) > 10
    if suffix == ".csv":
        assert loaded.column_names == list(rows[0])


@pytest.mark.parametrize("name", ["fields", "question", "data", "Prompt ID"])
def test_a_field_of_the_users_own_does_not_hide_that_a_file_is_native(files, every_kind, name):
    prompt, vote = (line | {name: "mine"} for line in every_kind[:2])
    assert files.rows([vote], [prompt]) == [prompt, vote]
