"""Mechanical Turk's batch results, where `Input.` and `Answer.` columns hold the task."""

import re
from collections import defaultdict
from collections.abc import Iterator

from prefloop.formats.containers.source import Row
from prefloop.formats.dialects.dialect import Columns, Dialect, Item, Note
from prefloop.formats.dialects.roles import by_role
from prefloop.formats.dialects.table import advice, read_cells
from prefloop.formats.dialects.values import objects_of
from prefloop.formats.spelling import RESPONSE_WORDS, find_choice, find_truth, squash

_OPENING_CHOICE = re.compile(rf"\W*((?:{RESPONSE_WORDS})\s*[12ab])\s*[-.,;:\u2013\u2014]", re.I)
_FORM = "Answer.taskAnswers"
_BUTTON = re.compile(r"Answer\.(.+)\.([^.]+)", re.IGNORECASE)
_TURKS_OWN = ("AssignmentId", "WorkerId", "SubmitTime", "WorkTimeInSeconds")


def _read(row: Row, columns: Columns) -> Iterator[Item]:
    if squash(str(row.get("AssignmentStatus"))) == "rejected":
        yield Note("left out, since the requester rejected the assignment")
        return
    row = _with_choices(dict(_flattened(row)), columns)
    answers = [name for name in row if squash(name).startswith("answer")]
    inputs = [name for name in row if squash(name).startswith("input")]
    named = [name for name in row if name in _TURKS_OWN or name in dict(columns).values()]
    cells = by_role({name: row[name] for name in (*inputs, *answers, *named)}, columns)
    if "a" in cells and "winner" not in cells and len(answers) == 1:
        cells["winner"] = row[answers[0]]
    if not cells.keys() & {"winner", "rating", "good"} or not cells.keys() & {"b", "response"}:
        raise ValueError(f"the task is not clear; {advice((*inputs, *answers))}")
    answer = cells.get("winner")
    if not find_choice(answer) and (opening := _OPENING_CHOICE.match(str(answer))):
        cells |= {"winner": opening[1], "comment": answer}
    yield from read_cells(cells)


def _flattened(row: Row) -> Iterator[tuple[str, object]]:
    """A form's answers in one JSON cell become the columns that other batches have."""
    for name, value in row.items():
        if name == _FORM:
            for form in objects_of(row, name):
                yield from _leaves("Answer", form)
        else:
            yield name, value


def _leaves(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}", inner)
    else:
        yield name, value


def _with_choices(row: Row, columns: Columns) -> Row:
    """Radio buttons have a column each. A group of them becomes one, which names the chosen."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name, value in row.items():
        button = _BUTTON.fullmatch(name)
        if (
            button
            and str(value).lower() in ("true", "false")
            and name not in dict(columns).values()
        ):
            if button[2].lower() != "on":
                groups[button[1]][name] = button[2]
            elif find_choice(button[1]):  # a button with a name of its own, and no value
                groups["choice"][name] = button[1]
    for question, buttons in groups.items():
        if len(buttons) > 1:
            on = [label for name, label in buttons.items() if find_truth(row.pop(name))]
            row[f"Answer.{question}"] = " and ".join(on)
    return row


MTURK = Dialect(
    "mturk",
    _read,
    ("HITId AssignmentId WorkerId",),
    optional="AssignmentStatus SubmitTime WorkTimeInSeconds",
    nested=_FORM,
    takes_columns=True,
)
