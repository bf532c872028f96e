"""Files as other programs write them."""

import csv
import io
from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prefloop.formats.media import is_media, media_url
from prefloop.formats.spelling import as_time


@pytest.mark.parametrize(
    "typed",
    [
        "2024/01/31 9:30:00 AM GMT+2",
        "2024-01-31 09:30 UTC+02:00",
        "31 Jan 2024 04:00 GMT-3:30",
        "31 Jan 2024 07:30 GMT",
        "Wed Jan 31 2024 09:30:00 GMT+0200 (Eastern European Standard Time)",
    ],
)
def test_an_offset_after_gmt_counts_east_of_greenwich(typed):
    assert as_time(typed) == datetime(2024, 1, 31, 7, 30, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("typed", ["March 2024", "2024-03", "Monday, March 2024", "Jan 31 0930"])
def test_a_date_that_lacks_a_part_is_refused(typed):
    with pytest.raises(ValueError, match="should be a time such as"):
        as_time(typed)


PAIR = {"prompt": ["Q"], "chosen": ["X"], "rejected": ["Y"]}
GIF = b"GIF89a\x01\x00\x01\x00\xff"


def parquet(columns):
    data = io.BytesIO()
    pq.write_table(pa.table(columns), data)
    return data.getvalue()


def test_parquet_bytes_that_are_not_text_spoil_only_their_own_cell(files):
    data = parquet(PAIR | {"prompt": [b"Q"], "hash": [[b"\xff\x00"]]})
    assert files.votes(data) == [("Q", "X", "Y", "a")]
    assert "line 1: a value in 'hash' is left out" in files.reading(data).notes[0]
    refusal = files.error(parquet(PAIR | {"chosen": [b"\xff"]}))
    assert "line 1: chosen is missing" in refusal
    assert "'chosen' is left out, since it is not UTF-8" in refusal


def test_broken_json_in_parquet_spoils_only_its_own_cell(files):
    data = parquet(PAIR | {"meta": pa.array(["{bad"], pa.json_())})
    assert files.votes(data) == [("Q", "X", "Y", "a")]
    assert "'meta' is left out, since it is not JSON" in files.reading(data).notes[0]


def test_hugging_face_images_in_parquet_are_the_prompts_media(files):
    images = [{"bytes": GIF, "path": "a.gif"}, {"bytes": None, "path": "b.png"}]
    (bundle,) = files.bundles(parquet(PAIR | {"images": [images]}))
    assert bundle.prompt.media == [media_url(GIF), "b.png"]


def test_json_in_parquet_is_read_at_any_depth(files):
    asked = pa.array(['{"role": "user", "content": "Q", "name": "ann"}'], pa.json_())
    columns = {
        "prompt": pa.ListArray.from_arrays([0, 1], asked),
        "chosen": pa.array(['"X"'], pa.json_()),
    }
    assert files.votes(parquet(PAIR | columns)) == [("Q", "X", "Y", "a")]


def test_a_map_in_parquet_is_an_object(files):
    fields = {"id": pa.string(), "text": pa.string(), "scores": pa.map_(pa.string(), pa.float64())}
    response = {"id": "x", "text": "X", "scores": {"judge": 0.5}}
    responses = pa.array([[response]], pa.list_(pa.struct(fields)))
    (line,) = files.rows(parquet({"id": ["p"], "prompt": ["Q"], "responses": responses}))
    assert line["responses"] == [response]


@pytest.mark.parametrize("text", [b"GIFT ideas?\n", b"ID3 tags: how?\n", b"OggS or M4A files?\n"])
def test_text_that_starts_like_media_is_text(text):
    assert (is_media(text), is_media(GIF), is_media(b"")) == (False, True, False)


def workbook(*rows):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in (["prompt", "a", "b", "winner"], *rows):
        book.active.append(row)
    book.active["E2"].number_format = "0.0"
    book.save(data)
    return data.getvalue()


def test_a_formula_that_was_never_computed_is_its_text(files):
    data = workbook(["Q", "X", "Y", "a"], [], ["Sum?", "=SUM(A1:A3)", "=A1+A2", "a"])
    assert files.votes(data)[1] == ("Sum?", "=SUM(A1:A3)", "=A1+A2", "a")
    assert files.reading(data).notes == [
        "upload, line 4: a formula with no saved result is read as its text"
    ]


def test_excels_escapes_of_control_characters_are_undone(files):
    data = workbook(["Q", "x_x001B_[0m_x000D__x000a_y", "_x005F_x000D_ a_x0020_b", "a"])
    assert files.votes(data) == [("Q", "x\x1b[0m\r\ny", "_x000D_ a_x0020_b", "a")]


@pytest.mark.parametrize("field", ["completion", "label"])
def test_a_first_row_that_lacks_a_field_is_named_like_any_other(files, field):
    whole = {"prompt": "Q", "completion": "X", "label": True}
    short = {name: value for name, value in whole.items() if name != field}
    assert f"line 1: {field} is missing from a trl-unpaired row" in files.error([short, whole])
    assert files.reading([{"prompt": "Q"}, {"prompt": "R", "label": "maths"}]).format == "prompts"


def batch(answers):
    task = {"Input.prompt": "Q", "Input.response_a": "X", "Input.response_b": "Y"}
    row = {"HITId": "h", "AssignmentId": "s", "WorkerId": "w", **task, **answers}
    text = io.StringIO()
    csv.writer(text).writerows([row, row.values()])
    return text.getvalue()


@pytest.mark.parametrize(
    "answers",
    [
        {"Answer.taskAnswers": '[{"choice": {"a": false, "b": true}, "comment": "Clear."}]'},
        {"Answer.taskAnswers": '[{"category": {"label": "B"}}]'},
        {"Answer.choice.a": "false", "Answer.choice.b": "true", "Answer.choice.tie": "false"},
        {"ANSWER.WHICH.1": "FALSE", "ANSWER.WHICH.2": "TRUE"},
        {"Answer.a.on": "false", "Answer.b.on": "true"},
    ],
)
def test_mechanical_turks_radio_buttons_are_votes(files, answers):
    assert files.votes(batch(answers)) == [("Q", "X", "Y", "b")]


def test_two_ticked_buttons_are_refused_and_none_is_no_vote(files):
    names = ("Answer.choice.a", "Answer.choice.b")
    assert "line 2: winner: 'a and b'" in files.error(batch(dict.fromkeys(names, "true")))
    assert files.votes(batch(dict.fromkeys(names, "false"))) == []
