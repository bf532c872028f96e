import pytest

from prefloop.lm.drift import repetition


@pytest.mark.parametrize(
    ("text", "share"),
    [
        (" We" + " fun" * 10, 0.8),
        ("!" * 11, 0.9),
        ("I like tea, and I think that you do too.", 0),
        ("No no no no", 0),
    ],
)
def test_repetition_is_the_share_of_word_pairs_used_before(text, share):
    assert repetition([text, text]) == pytest.approx(share)
