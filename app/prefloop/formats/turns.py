"""A prompt's turns as programs with rules about roles take them."""

from collections import Counter
from itertools import groupby, takewhile
from typing import Any

from pydantic import BaseModel, JsonValue, TypeAdapter, ValidationError
from pydantic_core import to_json

from prefloop.formats.chat import Chat, chat_of
from prefloop.formats.records import Message

_INSTRUCTIONS = ("system", "developer")
_ASSISTANTS = ("assistant", "function_call", "tool_call")
_RESULTS = ("tool", "observation", "function", "ipython")


class _Function(BaseModel):
    name: str
    arguments: JsonValue = "{}"


class _Call(BaseModel):
    id: str
    function: _Function

    def sent(self) -> dict[str, Any]:
        given = self.function.arguments
        arguments = given if isinstance(given, str) else to_json(given).decode()
        function = {"name": self.function.name, "arguments": arguments}
        return {"id": self.id, "type": "function", "function": function}


_CALL_LIST = TypeAdapter(list[_Call])


def openai_turns(prompt: str | Chat) -> list[dict[str, Any]]:
    """OpenAI takes a tool's result only by the id of its call. Any other is the user's text."""
    chat = chat_of(prompt)
    turns: list[dict[str, Any]] = []
    while len(turns) < len(chat):
        turn = chat[len(turns)]
        role = turn.role if turn.role in _INSTRUCTIONS else _side(turn)
        turns += _exchange(chat, len(turns)) or [{"role": role, "content": turn.content}]
    return turns


def _exchange(chat: Chat, at: int) -> list[dict[str, Any]]:
    """The turn's calls and their results, or nothing unless each call has one."""
    turn = chat[at]
    if turn.role != "assistant" or not (given := getattr(turn, "tool_calls", None)):
        return []
    try:
        calls = _CALL_LIST.validate_python(given)
    except ValidationError:
        return []
    results = [
        {"role": "tool", "content": one.content, "tool_call_id": getattr(one, "tool_call_id", None)}
        for one in takewhile(lambda one: one.role == "tool", chat[at + 1 :])
    ]
    if Counter(call.id for call in calls) != Counter(str(one["tool_call_id"]) for one in results):
        return []
    said = turn.content.removesuffix(to_json(given).decode()).removesuffix("\n")
    asking = {"role": "assistant", "content": said, "tool_calls": [call.sent() for call in calls]}
    return [asking, *results]


def alternating_turns(prompt: str | Chat) -> list[dict[str, str]]:
    """LLaMA-Factory skips a chat unless, after one system message, the two sides take turns."""
    chat = chat_of(prompt)
    system = list(takewhile(lambda turn: turn.role in _INSTRUCTIONS, chat))
    turns = []
    for side, together in groupby(chat[len(system) :], _side):
        run = list(together)
        observed = all(turn.role in _RESULTS for turn in run)
        turns.append(_joined("observation" if observed else side, run))
    if not turns or turns[0]["role"] == "assistant":
        turns.insert(0, _joined("user", []))
    if turns[-1]["role"] == "assistant":
        turns.append(_joined("user", []))
    return [_joined("system", system), *turns] if system else turns


def _side(turn: Message) -> str:
    return "assistant" if turn.role in _ASSISTANTS else "user"


def _joined(role: str, run: Chat) -> dict[str, str]:
    return {"role": role, "content": "\n\n".join(turn.content for turn in run)}
