import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from prefloop.formats.records import Message
from prefloop.lm.policy import load_policy
from prefloop.lm.settings import Tuning
from prefloop.lm.tokens import Reply, Tokens, by_length
from tests.lm.conftest import CONTEXT

CHAT = [Message(role="system", content="Be brief."), Message(role="user", content="Tea?")]


@pytest.fixture(scope="module", params=["base_model", "chat_model"])
def codec(request):
    return load_policy(Tuning(request.getfixturevalue(request.param)), adapted=None).codec


@given(st.sampled_from(["", "Tea?", CHAT]), st.text(min_size=1, max_size=8), st.booleans())
@settings(suppress_health_check=[HealthCheck.too_slow])
def test_a_response_comes_back_from_its_tokens(codec, prompt, text, cut_off):
    (tokens,) = codec.encode(prompt, [Reply(text, cut_off)])
    assert tokens.prompt
    assert codec.decode(prompt, tokens.response) == Reply(text, cut_off)


@given(st.integers(0, 200), st.lists(st.integers(0, 200), min_size=1, max_size=3))
def test_long_text_fits_and_every_response_keeps_its_start(codec, asked, lengths):
    rows = codec.encode("x" * asked + "?", [Reply(" tea" * length) for length in lengths])
    for (prompt, response), length in zip(rows, lengths, strict=True):
        assert prompt == rows[0].prompt
        assert "?" in codec.tokenizer.decode(prompt)
        assert len(prompt) + len(response) <= CONTEXT
        assert len(response) >= min(length + 1, CONTEXT * 3 // 4)
        assert response.count(codec.end) == (len(response) == length + 1)


def test_what_was_cut_is_reported(base_model):
    codec = load_policy(Tuning(base_model), adapted=None).codec
    codec.encode("Tea?", [Reply(" tea")])
    assert codec.cuts() is None
    codec.encode("x" * 99, [Reply(" tea" * 99), Reply(" tea")])
    assert "1 prompt lost the middle and 1 response the end" in codec.cuts()


def test_an_end_token_is_never_doubled_and_special_tokens_in_a_response_stay_text(codec):
    end = codec.tokenizer.decode([codec.end])
    assert end == ("<stop>" if codec.tokenizer.chat_template else "<end>")
    (tokens,) = codec.encode("Tea?", [Reply(f"a{end}<start>b{end}")])
    assert [one for one in tokens.response if one < 3] == [codec.end]


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, 30))), st.integers(1, 200))
def test_batches_hold_each_row_once_and_keep_to_their_size(lengths, most):
    rows = [Tokens([0] * prompt, [0] * response) for prompt, response in lengths]
    batches = list(by_length(rows, most))
    assert sorted(at for batch in batches for at in batch) == list(range(len(rows)))
    for batch in batches:
        width = sum(max(lengths[at][part] for at in batch) for part in (0, 1))
        assert len(batch) == 1 or len(batch) * width <= most
