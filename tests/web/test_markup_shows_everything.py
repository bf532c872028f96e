"""A labeller cannot judge what the page hides."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prefloop.web.markup import markdown
from tests.web.test_markup import visible

TABLE = "| op | means |\n|---|---|\n"


def squeezed(text):
    return "".join(visible(markdown(text)).split())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("$25% of 80 = 20$", "25%of80=20"),
        (r"\(5\% + \text{6% or 7\%}\)", "5%+6%or7%"),
        (r"\(\text{if x < 3 & <b>y}\)", "ifx<3&<b>y"),
        (r"\[\begin{aligned} a &= b \\[2pt] c &= d \end{aligned}\]", "a=bc=d"),
        (r"\[\begin{array}{c|c} \mathbb{R} & \frac12 \end{array}\]", "\u211d12"),
        ("\\[\nx\n=\ny\n\\]", "x=y"),
        ("So:\n\\[\na\n+ b\n\\]", "So:a+b"),
        ("So:\n$$\nx\n=\ny\n$$", "So:x=y"),
        ("1. So \\[\n   x\n   =\n   y\n   \\], then\n2. z", "Sox=y,thenz"),
        ("> \\[\n> x\n> =\n> y\n> \\]", "x=y"),
        ("So $$\nx\n$$\nand $$y$$", "Soxandy"),
    ],
)
def test_a_formula_is_typeset_whole(text, shown):
    assert "<math" in markdown(text)
    assert squeezed(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        TABLE + "| `a || b` | logical or |",
        TABLE + "| a | b | \u2713 |",
        TABLE + "| or | |= |",
        "> a | b\n> --|--\n> x | y | ?",
        ">" * 60 + " deep",
        "handlers[name](event)",
        '![cat](https://example.org/cat.png "Tom")',
    ],
)
def test_a_block_that_would_lose_text_shows_as_written_and_the_others_as_markdown(text):
    page = markdown(f"**Before**\n\n{text}\n\n**After**")
    assert text in visible(page)
    assert page.count("<strong>") == 2


@pytest.mark.parametrize("formula", [r"\href{here}{x}", r"\unicode{xD800}"])
def test_a_formula_that_would_lose_text_shows_as_written(formula):
    assert f"<code>{formula}</code>" in markdown(f"${formula}$")


def test_a_deep_list_is_a_list_and_keeps_what_follows():
    page = markdown("".join(f"{'  ' * depth}- item\n" for depth in range(12)) + "\nAfter")
    assert (page.count("<li>"), page.count(">After</p>")) == (12, 1)


def test_ordinary_markdown_is_not_shown_as_written():
    text = TABLE + "| [é](https://example.org/é%20x) | &amp; \\| <a@example.org> |\n\n3) **bo**ld"
    assert "<pre" not in markdown(text)
    assert "<pre" not in markdown('[a](https://example.org "Guide") [b](https://bücher.example)')


def test_items_keep_their_numbers():
    assert '<li value="2023">' in markdown("2019. Born\n2023. Sold")
    assert re.findall(r'value="(\d)"', markdown("1. a\n2. b\n1. c\n2. d")) == ["2", "1", "2"]
    assert "value" not in markdown("1. One\n1. Two")


def test_a_formula_keeps_its_strokes():
    assert 'notation="updiagonalstrike"' in markdown(r"$\cancel{x}$")


PIECES = (
    *("\n", "\n\n", " ", "    ", "- ", "1. ", "> ", "- " * 30, "# ", "\n=\n", "*", "~~", "`"),
    *("```", "|", TABLE, "[", "](", ")", "![", "]: ", '"', "<", ">", "&", "\\", "%", "{", "}"),
    *("$", "$$", "\\(", "\\)", "\\[", "\\]", "^", "_", "\\text{", "\\color{", "\\sqrt[", "\\\\"),
)
FRAMES = ("{}", "${}$", "\\[\n{}\n\\]", TABLE + "{}", "```{}", "[a]({})", "![a](http://b '{}')")


@settings(max_examples=400)
@given(st.sampled_from(FRAMES), st.lists(st.sampled_from(PIECES) | st.none(), max_size=14))
def test_no_word_is_ever_lost(frame, pieces):
    text = frame.format("".join(piece or chr(0x4E00 + at) for at, piece in enumerate(pieces)))
    words = re.compile("[\u4e00-\u4eff]")
    assert sorted(words.findall(visible(markdown(text)))) == words.findall(text)
