"""Chat completions from one endpoint, through the official client."""

import os
import re
from collections import defaultdict
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from prefloop.schemas.generation import EndpointSettings
from prefloop.service.generation.asks import Ask, Completion, EndpointError, NoReplyError

RETRIES = 5
"""The client retries 408, 409, 429, 5xx and lost connections, and follows Retry-After."""

ABOUT_ONE_REQUEST = (400, 413, 422, 500)
"""Such as a prompt that is too long. llama.cpp answers some prompts with 500."""

_CAUSE_LENGTH = 300
_SAID = ("text", "refusal")
_CUT_OFF = ("length", "model_length", "content_filter")
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


class _Part(BaseModel):
    type: str = "text"
    text: str = ""
    refusal: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str | None:
        """Without reasoning, which some servers send as a part of its own."""
        content = self.content
        if isinstance(content, list):
            said = [part.text or part.refusal for part in content if part.type in _SAID]
            content = "".join(said) if said else None
        return content or self.refusal or content


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Body(BaseModel):
    """The client checks nothing of a reply, and its own type demands more than servers send."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Chat:
    def __init__(self, endpoint: EndpointSettings, retries: int = RETRIES) -> None:
        self._name = endpoint.name
        self._key = endpoint.key.get_secret_value() if endpoint.key else ""
        self._refused: dict[str, set[str]] = defaultdict(set)  # options, by model
        self.client = openai.AsyncOpenAI(
            base_url=str(endpoint.url),
            api_key=self._key or "none",
            default_headers=_headers(self._key or "none"),
            max_retries=retries,
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    async def complete(self, ask: Ask) -> Completion:
        refused = self._refused[ask.model.name]
        options = {name: wish for name, wish in ask.wishes.items() if name not in refused}
        options |= ask.options
        # Ollama ignores the newer name without a word, so the older one is tried first.
        if "max_tokens" in refused:
            options["max_completion_tokens"] = options.pop("max_tokens")
        sent: dict[str, Any] = {"model": ask.model.name, "messages": ask.messages, **options}
        try:
            reply = await self.client.chat.completions.with_raw_response.create(**sent)
        except openai.APIStatusError as error:
            if error.status_code in (400, 422) and (objected := _objected_to(error, ask, options)):
                refused |= objected
                return await self.complete(ask)
            raise self._refusal(error) from None
        except openai.APIConnectionError as error:
            cause = self._quoted(str(error.__cause__ or "") or error.message)
            raise EndpointError(f"the endpoint {self._name!r} does not answer: {cause}") from None
        return _completion(reply.content)

    def _refusal(self, error: openai.APIStatusError) -> Exception:
        status = error.status_code
        if status == 401:  # whose message may quote a part of the key
            wrong = "refused its key" if self._key else "needs a key"
            return EndpointError(f"the endpoint {self._name!r} {wrong} (401)")
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        cause = f"answered {status}: {self._quoted(str(body or error.response.reason_phrase))}"
        if status in ABOUT_ONE_REQUEST:
            return NoReplyError(f"the endpoint {cause}")
        if status in (404, 405) or error.response.is_redirect:
            cause += " (check the model's name, and the URL, which usually ends in /v1)"
        return EndpointError(f"the endpoint {self._name!r} {cause}")

    def _quoted(self, text: str) -> str:
        """A server's words on one line, without the key or a masked form such as sk-ab***yz."""
        text = text.replace(self._key, "[key]") if self._key else text
        text = re.sub(r"\S*\*{3}\S*", "[key]", text[: 4 * _CAUSE_LENGTH])
        printable = "".join(letter if letter.isprintable() else " " for letter in text)
        return " ".join(printable.split())[:_CAUSE_LENGTH]


def _headers(key: str) -> dict[str, Any]:
    """Left unset, the client would send the account and headers of this process's environment."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    ambient = {line.partition(":")[0].strip() for line in lines if ":" in line}
    unsent = {"OpenAI-Organization", "OpenAI-Project", *ambient}
    own = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    return {name: own.get(name.title(), openai.omit) for name in unsent}


def _objected_to(error: openai.APIStatusError, ask: Ask, sent: dict[str, Any]) -> set[str]:
    said = error.response.text
    names = {name for name in ask.wishes if name in said}
    if "max_completion_tokens" in said and "support" in said:
        names.add("max_tokens")
    return names & sent.keys()


def _completion(content: bytes) -> Completion:
    try:
        body = _Body.model_validate_json(content)
    except ValidationError:
        raise NoReplyError(
            "the endpoint's answer is no chat completion; its URL usually ends in /v1"
        ) from None
    choice, usage = body.choices[0], body.usage or _Usage()
    text, cut_off = choice.message.text, choice.finish_reason in _CUT_OFF
    if choice.finish_reason in _BROKEN_OFF:
        raise NoReplyError(f"the endpoint broke off its reply ({choice.finish_reason})")
    if text is None and not cut_off:
        raise NoReplyError("its reply holds no text; it may be only reasoning, or a tool call")
    return Completion(
        text=text or "",
        cut_off=cut_off,
        prompt_tokens=usage.prompt_tokens or 0,
        completion_tokens=usage.completion_tokens or 0,
    )
