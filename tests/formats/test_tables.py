"""Tables of no particular layout, lists of prompts, and values as people type them."""

from pathlib import Path
from typing import get_args

import pytest
from pydantic import ValidationError

from prefloop.feedback.registry import VERDICTS
from prefloop.formats.dialects.registry import DIALECTS
from prefloop.formats.options import ROLES, SIDES, ExportFormat, ReadOptions

ODD = "Frage,Links,Rechts,Urteil,Wer\nQ,X,Y,left,ann\n"
NAMED = {"prompt": "Frage", "a": "links", "b": "Rechts", "winner": "Urteil", "labeller": "Wer"}


def test_any_table_imports_by_naming_its_columns(files):
    assert "the columns are Frage, Links, Rechts, Urteil, Wer. Name their" in files.error(ODD)
    assert files.votes(ODD, columns=NAMED) == [("Q", "X", "Y", "a")]
    assert files.bundles(ODD, columns=NAMED)[0].judgements[0].labeller == "ann"


def test_a_named_column_that_is_not_there_is_an_error(files):
    assert "there is no column 'Who'" in files.error(ODD, columns=NAMED | {"labeller": "Who"})


@pytest.mark.parametrize(
    "options", [{"columns": {"winer": "x"}}, {"encoding": "utf-9"}, {"encoding": "zlib"}]
)
def test_an_unknown_role_or_encoding_is_refused_before_reading(options):
    with pytest.raises(ValidationError, match="there is no"):
        ReadOptions(**options)


def test_an_unknown_format_lists_the_known_ones(files):
    assert "there are alpaca-eval, arena" in files.error(ODD, format="areena")


def test_a_table_of_ids_votes_on_the_responses_of_a_native_file(files):
    prompts = [{"id": 1, "prompt": "Q", "responses": [{"id": i, "text": i * 2} for i in "xy"]}]
    named = {"prompt_id": "task", "id_a": "one", "id_b": "two", "winner": "won"}
    expected = [("Q", "xx", "yy", "b")]
    assert files.votes("task,one,two,won\n1,x,y,y\n", prompts, columns=named) == expected
    named = {"prompt_id": "task", "a": "one", "b": "two", "winner": "won"}
    assert files.votes("task,one,two,won\n1,x,y,b\n", prompts, columns=named) == expected
    assert files.votes("Prompt ID;A;B;Winner;labeller\n1;x;y ;B;\n", prompts) == expected


@pytest.mark.parametrize(
    "content",
    [
        "Why rain?\n\nName a colour, any colour.\n",
        "prompt\nWhy rain?\nName a colour, any colour.\n",
        'Question,topic\nWhy rain?,sky\n"Name a colour, any colour.",art\n',
        '["Why rain?", "Name a colour, any colour.", "Why rain?"]',
        [
            {"messages": [{"role": "user", "content": text}]}
            for text in ("Why rain?", "Name a colour, any colour.")
        ],
    ],
)
def test_a_list_of_prompts_imports_with_the_same_ids_in_any_form(files, content):
    prompts = [bundle.prompt for bundle in files.bundles(content, "Why rain?")]
    assert [(p.prompt, p.responses) for p in prompts] == [
        ("Why rain?", []),
        ("Name a colour, any colour.", []),
    ]


def test_a_prompt_keeps_its_other_columns(files):
    exported = files.export("id,question,Name\n7,Q,sky\n")
    assert files.bundles(exported)[0].prompt.model_extra == {"row_id": "7", "Name": "sky"}


def test_lines_that_look_like_a_table_are_prompts_only_when_the_user_says_so(files):
    lines = "Red, green\nUp, down\n"
    assert "--from text" in files.error(lines)
    assert len(files.bundles(lines, format="text")) == 2


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("prompt,old_answer,new_answer\nQ,X,Y\n", "not clear what 'old_answer' holds"),
        ("prompt,a,b,my_pick\nQ,X,Y,a\n", "not clear what 'my_pick' holds"),
        ("prompt,response_a,winner\nQ,X,a\n", "response_a needs a column for b"),
        ("prompt,chosen\nQ,X\n", "chosen needs a column for rejected"),
        ("prompt,a,b,winner\nQ,X,Y,0\n", "winner: '0' should be"),
        ("prompt,a,b,winner\nQ,X,Y,-1\n", "winner: '-1' should be"),
        ("prompt,a,b,winner\nQ,X,Y,a\n,V,W,b\n", "line 3: the prompt is empty"),
        ("chosen,rejected\nYes,No\n", "there is no prompt"),
        ("prompt,a,b,winner,date\nQ,X,Y,a,01/02/2024\n", "the day or the month"),
        ("prompt,a,b,winner,date\nQ,X,Y,a,soon\n", "'soon' should be a time"),
        ('prompt,a,b,winner,seconds\nQ,X,Y,a,"1,234"\n', "the comma in 1,234 is ambiguous"),
        ("prompt,a,b\n\"[{'role': 'user', 'content': 'Q'}]\",X,Y\n", "as Python prints them"),
    ],
)
def test_what_is_ambiguous_is_an_error_and_not_a_guess(files, table, message):
    assert message in files.error(table)


@pytest.mark.parametrize(
    "date",
    [
        *("2024-03-14", "14/03/2024", "3/14/2024", "14.03.2024", "14 March 2024", "2024/03/14"),
        *("1710374400", "1710374400000", "45365", "Wed Mar 13 17:00:00 PDT 2024"),
    ],
)
def test_a_date_is_read_in_any_clear_spelling(files, date):
    (bundle,) = files.bundles(f"prompt;a;b;winner;date;seconds\nQ;X;Y;a;{date};2,5\n")
    assert (bundle.judgements[0].at, bundle.judgements[0].seconds) == (1710374400, 2.5)


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("1,300.5", 1300.5), ("1.300,5", 1300.5), ("1\xa0300,5", 1300.5), ("NA", None), ("NaN", None)],
)
def test_a_number_is_read_in_any_clear_spelling(files, typed, seconds):
    (bundle,) = files.bundles(f"prompt;a;b;winner;seconds\nQ;X;Y;a;{typed}\n")
    assert bundle.judgements[0].seconds == seconds


def test_rows_without_a_winner_are_pairs_still_to_judge_and_are_reported(files):
    table = "prompt,a,b,winner,mood\nQ,X,Y,,calm\n"
    (bundle,) = files.bundles(table)
    assert (len(bundle.prompt.responses), bundle.judgements) == (2, [])
    assert files.reading(table).notes == [
        "upload: columns with no role are left out: mood",
        "upload, line 2: no judgement, since the winner cell is empty",
    ]


def test_a_winner_may_be_named_by_its_source(files):
    table = "prompt,model_a,model_b,response_a,response_b,winner\nQ,old,new,X,Y,new\n"
    assert files.votes(table) == [("Q", "X", "Y", "b")]


@pytest.mark.parametrize("column", ["label", "chosen", "preferred"])
def test_a_label_beside_two_responses_is_the_winner(files, column):
    assert files.votes(f"prompt,a,b,{column}\nQ,X,Y,b\n") == [("Q", "X", "Y", "b")]


def test_a_copy_of_the_chosen_conversation_is_not_taken_for_more_history(files):
    chosen, rejected = (
        [{"role": "user", "content": "Q"}, {"role": "assistant", "content": text}] for text in "XY"
    )
    row = {"messages": chosen, "chosen": chosen, "rejected": rejected}
    assert files.votes([row]) == [("Q", "X", "Y", "a")]


def test_a_winner_among_three_is_the_best(files):
    (bundle,) = files.bundles("prompt,response_1,response_2,response_3,best\nQ,X,Y,Z,3\n")
    assert bundle.judgements[0].verdict.best == 2


def test_ratings_get_the_smallest_usual_scale_and_scores_stay_scores(files):
    (bundle,) = files.bundles("prompt,response,rating,score\nQ,X,2,0.5\nQ,Y,6,\n")
    assert [(j.verdict.value, j.verdict.scale[-1]) for j in bundle.judgements] == [(2, 7), (6, 7)]
    assert [response.scores for response in bundle.prompt.responses] == [{"score": 0.5}, None]


def test_chosen_and_rejected_teach_nothing_about_sides(files):
    (bundle,) = files.bundles("prompt,chosen,rejected\nQ,X,Y\n", "prompt,a,b,winner\nQ,X,Y,b\n")
    assert [judgement.sides_known for judgement in bundle.judgements] == [False, True]


def test_row_numbers_are_not_taken_for_the_ids_of_votes(files):
    first, second = ([{"id": 0, "prompt": "Q", "chosen": c, "rejected": "no"}] for c in "XY")
    assert len(files.votes(first, second)) == 2


def test_a_later_row_that_lacks_a_field_is_an_error(files):
    rows = [{"prompt": "Q", "chosen": "X", "rejected": "Y"}, {"prompt": "R", "chosen": "X"}]
    assert "line 2: rejected is missing" in files.error(rows)


def test_the_manual_names_every_format_and_role_and_its_example_loads(files):
    manual = (Path(__file__).parents[2] / "docs/files.md").read_text(encoding="utf-8")
    exports = {format.removesuffix("-conversational") for format in get_args(ExportFormat)}
    names = {*DIALECTS, *exports, *ROLES} - set(SIDES)
    assert {name for name in names if f"`{name}`" not in manual} == set()
    (bundle,) = files.bundles(manual.split("```json")[1].split("```")[0])
    assert {judgement.verdict.kind for judgement in bundle.judgements} == set(VERDICTS)


def test_a_model_whose_cell_is_empty_is_noted(files):
    table, named = "prompt,x,y,z\nQ,X,Y,\n", {"models": "x,y,z"}
    (bundle,) = files.bundles(table, columns=named)
    assert [one.source for one in bundle.prompt.responses] == ["x", "y"]
    assert "no response from z" in files.reading(table, columns=named).notes[0]
