"""Exports hold to the rules of the trainers that read them."""

import pytest

from prefloop.formats.media import media_url


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def pair(prompt):
    return {"prompt": prompt, "chosen": "X", "rejected": "Y"}


def call(id, arguments="{}"):
    return {"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}}


TOOL_CHAT = [
    said("user", "Weather?"),
    said("assistant", "Wait.", tool_calls=[call("c1"), call("c2")]),
    said("tool", "Dry", tool_call_id="c2"),
    said("tool", "Warm", tool_call_id="c1"),
]


def test_openai_gets_tool_calls_and_results_as_they_came(files):
    native = files.export([pair(TOOL_CHAT)])
    (row,) = files.rows(native, format="openai-dpo")
    assert row["input"]["messages"] == TOOL_CHAT


def test_a_tool_chat_is_the_same_prompt_in_a_file_that_keeps_only_its_text(files):
    lines = [pair(TOOL_CHAT)]
    for format in ("votes-csv", "trl-preference-conversational"):
        assert len(files.bundles(lines, files.export(lines, format=format))) == 1


def test_openai_gets_a_result_without_its_call_as_the_users_text(files):
    chat = [
        *TOOL_CHAT[:2],
        said("tool", "Dry"),
        said("function_call", "f"),
        said("observation", ""),
    ]
    (row,) = files.rows([pair(chat)], format="openai-dpo")
    turns = row["input"]["messages"]
    assert [turn["role"] for turn in turns] == ["user", "assistant", "user", "assistant", "user"]
    assert {field for turn in turns for field in turn} == {"role", "content"}
    assert '"c1"' in turns[1]["content"]


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("user assistant tool tool", "user assistant observation"),
        ("system developer user user", "system user"),
        ("assistant user system", "user assistant user"),
        ("system narrator assistant", "system user assistant user"),
    ],
)
def test_llamafactory_gets_alternating_roles_and_every_word(files, given, written):
    lines = [pair([said(role, str(at)) for at, role in enumerate(given.split())])]
    (row,) = files.rows(lines, format="llamafactory-dpo")
    sharegpt = written.replace("user", "human").replace("assistant", "gpt")
    assert [turn["from"] for turn in row["conversations"]] == sharegpt.split()
    *turns, _ = files.rows(lines, format="llamafactory-kto")[0]["messages"]
    assert [turn["role"] for turn in turns] == written.split()
    words = " ".join(turn["content"] for turn in turns).split()
    assert words == [str(at) for at in range(len(given.split()))]


def test_beside_chats_a_plain_prompt_is_a_transcript_too(files):
    lines = [pair("Q"), pair([said("system", "S"), said("user", "R")])]
    row, _ = rows = files.rows(lines, format="trl-preference")
    assert row == {"prompt": "\n\nHuman: Q\n\nAssistant:", "chosen": " X", "rejected": " Y"}
    assert [vote[1:] for vote in files.votes(rows)] == [("X", "Y", "a")] * 2
    assert files.rows(lines[:1], format="trl-preference") == [pair("Q")]


def test_datasets_loads_a_file_whose_only_image_comes_late(files, monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    image = media_url(b"GIF89a\x01\x00\x01\x00")
    lines = [*(pair(f"Q{at}") for at in range(40)), pair("Look") | {"image": image}]
    path = files.save(files.export(lines, format="trl-preference"))
    loaded = datasets.Dataset.from_json(str(path), cache_dir=str(files.folder), chunksize=500)
    assert loaded[:]["images"] == [[image]] + [[]] * 40


def test_both_splits_have_the_same_columns(files):
    image = media_url(b"GIF89a\x01\x00\x01\x00")
    lines = [*(pair(f"Q{at}") for at in range(40)), pair("Look") | {"image": image}]
    for split in ("train", "test"):
        rows = files.rows(lines, format="trl-preference", split=split, test_share=0.5)
        assert {tuple(row) for row in rows} == {("prompt", "chosen", "rejected", "images")}


def test_an_image_that_nobody_judged_adds_no_column(files):
    unjudged = {
        "id": "p",
        "prompt": "Look",
        "responses": [],
        "media": [media_url(b"GIF89a\x01\x00")],
    }
    assert files.rows([pair("Q")], [unjudged], format="trl-preference") == [pair("Q")]


@pytest.mark.parametrize("content", [None, "", "Wait."])
def test_a_native_line_shows_its_calls_once_however_often_it_is_read(files, content):
    chat = [said("user", "Q"), said("assistant", content, tool_calls=[call("c1")])]
    (bundle,) = files.bundles(files.export([{"id": "p", "prompt": chat, "responses": []}]))
    assert bundle.prompt.prompt[1].content.count('"c1"') == 1
