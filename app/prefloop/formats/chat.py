"""Chats as lists of messages and as `Human:` and `Assistant:` transcripts."""

import re
from itertools import pairwise
from typing import Any

from prefloop.formats.records import Message
from prefloop.formats.spelling import shown

Chat = list[Message]

_ROLES = {
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "bot", "model"), "assistant"),
}
_SPEAKER = re.compile(r"(?:\A\s*|\r?\n\r?\n)(Human|Assistant|System): ?")


def as_chat(value: object) -> Chat:
    """One message or a list of them, in OpenAI's or ShareGPT's words."""
    return [_message(turn) for turn in (value if isinstance(value, list) else [value])]


def message(role: object, content: str, **more: Any) -> Message:
    spelt = str(role).strip().lower()
    return Message(role=_ROLES.get(spelt, spelt), content=content, **more)


def _message(turn: object) -> Message:
    if not isinstance(turn, dict) or not (role := turn.get("role") or turn.get("from")):
        raise ValueError(f"expected a message with a role and content, not {shown(turn)}")
    content = turn.get("content", turn.get("value"))
    if calls := turn.get("tool_calls"):
        return message(role, _text(content or ""), tool_calls=calls)
    if call_id := turn.get("tool_call_id"):
        return message(role, _text(content), tool_call_id=call_id)
    return message(role, _text(content))


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        parts = [p.get("text", p.get("value")) if isinstance(p, dict) else p for p in content]
        if all(isinstance(part, str) for part in parts):
            return "".join(map(str, parts))
    raise ValueError(f"a message's content should be text, not {shown(content)}")


def chat_of(prompt: str | Chat) -> Chat:
    return [Message(role="user", content=prompt)] if isinstance(prompt, str) else prompt


def wording(prompt: str | Chat) -> str | list[dict[str, str]]:
    """What makes two prompts the same. Not every file keeps a message's other fields."""
    if isinstance(prompt, str):
        return prompt
    return [{"role": turn.role, "content": turn.content} for turn in prompt]


def simplest(chat: Chat) -> str | Chat:
    """A lone user message is the same prompt as its text."""
    return chat[0].content if [turn.role for turn in chat] == ["user"] else chat


def split_reply(chat: Chat) -> tuple[Chat, str]:
    if not chat or chat[-1].role != "assistant":
        raise ValueError("the conversation should end with the assistant's reply")
    return chat[:-1], chat[-1].content


def read_transcript(text: str) -> tuple[Chat, str] | None:
    """The history, and all that follows the last human turn. None if it is no transcript."""
    if not _SPEAKER.match(text):
        return None
    marks = list(_SPEAKER.finditer(text))
    last = max((at for at, mark in enumerate(marks) if mark[1] != "Assistant"), default=-1)
    if last in (-1, len(marks) - 1):
        return None
    turns = pairwise(marks[: last + 2])
    history = [message(mark[1], text[mark.end() : after.start()]) for mark, after in turns]
    return history, text[marks[last + 1].end() :]


def write_transcript(chat: Chat) -> str:
    """Ends where the reply, after one space, begins."""
    speakers = ("Human" if turn.role == "user" else turn.role.capitalize() for turn in chat)
    turns = (f"\n\n{speaker}: {turn.content}" for speaker, turn in zip(speakers, chat, strict=True))
    return "".join(turns) + "\n\nAssistant:"
