"""What endpoints do wrong, through the code that projects and files share."""

import time

import pytest

from prefloop.formats.chat import as_chat
from prefloop.formats.records import PromptRecord
from prefloop.schemas.generation import EndpointSettings, Sampling
from prefloop.service.errors import ServiceError
from prefloop.service.generation.asking import PATIENCE, ask_all
from prefloop.service.generation.asks import Model
from prefloop.service.generation.sampling import Sampler
from tests.generation.servers import KEY, Raw, asked, completion, error


def numbered(count):
    return [PromptRecord(id=f"p{at}", prompt=str(at), responses=[]) for at in range(count)]


def generate(mock, records, key=KEY, concurrency=4, **sampling):
    endpoint = EndpointSettings(
        name="mock", url=mock.url, models=["m"], key=key, concurrency=concurrency
    )
    sampler = Sampler.of([Model(endpoint, "m")], Sampling(models=["m"], **sampling))

    def plan():
        for record in records:
            yield from sampler.asks(record, record.responses.append)

    return ask_all("responses", plan, lambda made, total: None)


def in_turn(*answers):
    left = list(answers)
    return lambda body: left.pop(0)


def test_no_more_requests_run_at_once_than_the_endpoint_allows(mock):
    mock.answer = lambda body: time.sleep(0.1) or "Done"
    assert generate(mock, numbered(12), concurrency=3).added == 12
    assert mock.most_at_once == 3


def test_passing_faults_are_retried_after_the_time_that_the_server_names(mock):
    limited = error(429, "Slow down", **{"retry-after": "1"})
    mock.answer = in_turn(Raw(None), error(503, "Loading"), error(500, "Oops"), limited, "At last")
    records, started = numbered(1), time.monotonic()
    generate(mock, records)
    assert [one.text for one in records[0].responses] == ["At last"]
    assert time.monotonic() - started > 1


def test_an_outage_keeps_what_was_paid_for_and_a_second_run_asks_for_the_rest(mock):
    def failing(body):
        if asked(body) == "0":
            time.sleep(0.5)  # still under way when the others fail
        return "Fine" if int(asked(body)) < 3 else error(503, "Down")

    mock.answer, records = failing, numbered(50)
    with pytest.raises(ServiceError, match=r"answered 503: Down\. Added 3 responses"):
        generate(mock, records)
    assert len({asked(body) for body in mock.requests}) < 10

    mock.answer, mock.requests = lambda body: "Fine", []
    report = generate(mock, records)
    assert (report.added, report.known, len(mock.requests)) == (47, 3, 47)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (error(400, "Too long"), "400: Too long"),
        (error(500, "Bad template"), "500: Bad template"),
        (Raw(200, "<html>Sign in</html>"), "no chat completion"),
        (Raw(200, {"choices": []}), "no chat completion"),
        (completion("\ud800"), "no chat completion"),
        (completion(None, "length"), "cut off before its first word"),
        (completion("Half a sen", "error"), "broke off its reply (error)"),
        (completion("Half a sen", "abort"), "broke off its reply (abort)"),
        (completion(None), "holds no text"),
    ],
)
def test_one_bad_request_is_reported_and_stops_no_other(mock, answer, cause):
    mock.answer = lambda body: answer if asked(body) == "1" else "Fine"
    report = generate(mock, numbered(3))
    assert (report.added, report.failed) == (2, 1)
    assert "m on prompt 'p1'" in report.notes[0]
    assert cause in report.notes[0]


def test_a_run_in_which_everything_fails_gives_up_early(mock):
    mock.answer = lambda body: error(400, "top_p is not allowed")
    with pytest.raises(ServiceError, match="top_p is not allowed"):
        generate(mock, numbered(500), top_p=0.5)
    assert len(mock.requests) <= PATIENCE + 4


def test_filtered_refused_and_empty_replies_are_responses(mock):
    refusal = Raw(200, {"choices": [{"message": {"content": None, "refusal": "I cannot."}}]})
    mock.answer = in_turn(completion("Well", "content_filter"), refusal, "")
    records = numbered(1)
    generate(mock, records, n=3, concurrency=1)
    assert [(one.text, one.model_extra) for one in records[0].responses] == [
        ("Well", {"cut_off": True}),
        ("I cannot.", {}),
        ("", {}),
    ]


def test_a_model_that_refuses_max_tokens_gets_the_newer_name(mock):
    unsupported = "'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
    mock.answer = lambda body: error(400, unsupported) if "max_tokens" in body else "Fine"
    assert generate(mock, numbered(3), concurrency=1, max_tokens=7).added == 3
    assert [body.get("max_completion_tokens") for body in mock.requests] == [None, 7, 7, 7]


@pytest.mark.parametrize("status", [400, 401, 403, 503])
def test_a_key_that_the_server_repeats_is_not_passed_on(mock, status):
    mock.answer = lambda body: error(status, f"Bad key {KEY}, or {KEY[:8]}****{KEY[-4:]}")
    with pytest.raises(ServiceError, match=str(status)) as raised:
        generate(mock, numbered(1))
    assert KEY[:8] not in str(raised.value)


def test_a_redirect_is_not_followed(mock):
    mock.answer = lambda body: Raw(307, headers={"location": f"{mock.url}/elsewhere"})
    with pytest.raises(ServiceError, match="307"):
        generate(mock, numbered(1))
    assert len(mock.requests) == 1


def test_the_openai_account_of_the_environment_goes_to_no_endpoint(mock, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    generate(mock, numbered(1), key=None)
    assert "ambient" not in str(mock.headers[0])


def test_a_system_message_joins_the_prompts_own(mock):
    chat = [{"role": "system", "content": "Own."}, {"role": "user", "content": "Hi", "x": 1}]
    generate(mock, [PromptRecord(id="p", prompt=chat)], system="Be brief.")
    assert mock.requests[0]["messages"] == [
        {"role": "system", "content": "Be brief.\n\nOwn."},
        {"role": "user", "content": "Hi"},
    ]


@pytest.mark.parametrize("authorization", ["Authorization", "authorization"])
def test_the_environments_headers_go_to_no_endpoint(mock, monkeypatch, authorization):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Proxy-Key: ambient\n{authorization} : ambient")
    generate(mock, numbered(1))
    assert "ambient" not in str(mock.headers[0])
    assert mock.headers[0].get_all("Authorization") == [f"Bearer {KEY}"]


def test_a_reply_in_parts_is_its_text_without_the_reasoning(mock):
    parts = [{"type": "thinking", "thinking": []}, *({"type": "text", "text": t} for t in "Hi")]
    mock.answer, records = lambda body: completion(parts), numbered(1)
    generate(mock, records)
    assert [one.text for one in records[0].responses] == ["Hi"]


def test_a_tools_result_is_sent_with_its_call(mock):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    chat = [
        {"role": "user", "content": "Weather?"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "Dry", "tool_call_id": "c"},
    ]
    generate(mock, [PromptRecord(id="p", prompt=as_chat(chat))])
    assert mock.requests[0]["messages"] == chat
