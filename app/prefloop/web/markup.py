"""Users' text as HTML. Whatever is not Markdown shows as it was written, and fetches nothing."""

import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any
from unicodedata import normalize
from urllib.parse import unquote
from xml.etree.ElementTree import tostring

import nh3
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_all_lexers, get_lexer_by_name
from rapidfuzz.distance import Levenshtein

LONGEST_FORMULA = 5000
LONGEST_HIGHLIGHT = 50_000
MOST_COMPARED_WORDS = 100_000

_BRACKET_MATHS = re.compile(r"\\\((.{1,5000}?)\\\)|\\\[(.{1,5000}?)\\\]", re.DOTALL)
_DISPLAY_OPENING = re.compile(r"(?<!\\)\\\[|^[ \t]*\$\$", re.MULTILINE)
_DISPLAY = re.compile(
    r"\\\[(?:\\[^\[\]]|[^\\`\n]|\n(?![ \t]*\n))*+\\\]"
    r"|\$\$(?:\\.|[^\\$`\n]|\n(?![ \t]*\n))*+\$\$(?=[ \t]*(?:\n|\Z))"
)
_LAYOUT = re.compile(
    r"\\(?:begin|end)\s*\{\w+\*?\}(?:\{[lcr| ]+\})?|\\[hv]space\{[-.\d]+\w\w\}|\\\\|\\[a-zA-Z]+"
)
_ROW_GAP = re.compile(r"(?<=\\\\)\[[-.\d]+(?:pt|em|ex|mm|cm)\]")
# The converter lacks these environments, and has others that look the same.
_ALIGNED = re.compile(r"(\\(?:begin|end))\{(?:aligned|eqnarray\*?)\}")
_GATHERED = re.compile(r"(\\(?:begin|end))\{gather(?:ed|\*)?\}")
_ENTITY = re.compile(r"&#?\w+;")
_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_LANGUAGES = frozenset(name for _, names, *_ in get_all_lexers(plugins=False) for name in names)
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+ ?|\s+|. ?")

_MATHML = (
    *("math", "mrow", "mi", "mn", "mo", "ms", "mtext", "mspace", "mstyle", "mpadded", "menclose"),
    *("msub", "msup", "msubsup", "mfrac", "msqrt", "mroot", "mover", "munder", "munderover"),
    *("mtable", "mtr", "mtd"),
)
_MATHML_ATTRIBUTES = {
    *("display", "displaystyle", "mathvariant", "stretchy", "fence", "form", "accent"),
    *("linethickness", "columnalign", "width", "notation"),
}
_cleaner = nh3.Cleaner(
    tags={
        *("p", "br", "hr", "em", "strong", "s", "code", "pre", "span", "blockquote", "a"),
        *("ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"),
        *_MATHML,
    },
    attributes={
        "*": {"class", "dir"},
        "a": {"href", "title"},
        "ol": {"start"},
        "li": {"value"},
        **dict.fromkeys(_MATHML, _MATHML_ATTRIBUTES),
    },
    set_tag_attribute_values={
        "a": {"target": "_blank"},
        **{scrolls: {"tabindex": "0"} for scrolls in ("table", "pre")},
    },
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
)


def markdown(text: str) -> Markup:
    return Markup(_cleaner.clean(_parser.render(text)))


def word_differences(texts: Sequence[str]) -> list[Markup]:
    """The texts, escaped. Of exactly two, the words that the other lacks are in <mark>."""
    words = [_WORD.findall(text) for text in texts]
    if len(words) != 2 or max(map(len, words)) > MOST_COMPARED_WORDS:
        return [escape(text) for text in texts]
    parts: tuple[list[Markup], list[Markup]] = ([], [])
    for step in Levenshtein.opcodes(*([word.rstrip(" ") for word in side] for side in words)):
        spans = ((step.src_start, step.src_end), (step.dest_start, step.dest_end))
        for side, marked, (start, end) in zip(words, parts, spans, strict=True):
            if piece := escape("".join(side[start:end])):
                marked.append(piece if step.tag == "equal" else Markup("<mark>%s</mark>") % piece)
    return [Markup().join(marked) for marked in parts]


def _loses(written: str, shown: str) -> bool:
    """Whether anything but spaces and punctuation, which may be markup, is missing."""
    lost = Counter(written) - Counter(shown)
    return any(not (sign.isspace() or sign in string.punctuation) for sign in lost)


def _keep_everything(state: StateCore) -> None:
    """The parser drops surplus cells, deep lists and more. Such a block shows as it was written."""
    lines, tokens = state.src.split("\n"), state.tokens
    starts = [(at, one.map[0]) for at, one in enumerate(tokens) if one.level == 0 and one.map]
    state.tokens = []
    for (at, line), (end, last) in pairwise([*starts, (len(tokens), len(lines))]):
        written, block = "\n".join(lines[line:last]), tokens[at:end]
        shown = "".join(_shown(block))
        if _loses(_ENTITY.sub("", written), shown) or _drops_a_cell(block, lines):
            block = [Token("code_block", "code", 0, content=written.rstrip(), block=True)]
        state.tokens += block


def _drops_a_cell(block: Sequence[Token], lines: Sequence[str]) -> bool:
    """Even one of punctuation, such as the `|=` in a table of operators."""
    columns, in_body = 0, False
    for token in block:
        if token.type == "table_open":
            columns, in_body = 0, False
        columns += token.type == "th_open"
        in_body |= token.type == "tbody_open"
        if in_body and token.type == "tr_open" and token.map:
            row = lines[token.map[0]].lstrip("> \t").removeprefix("|")
            if "".join(escapedSplit(row)[columns:]).strip():
                return True
    return False


def _shown(tokens: Sequence[Token]) -> Iterator[str]:
    for token in tokens:
        if token.type == "inline":
            yield from _shown(token.children or ())
        else:
            yield token.content + token.info  # a fence's language, or an item's number
            if address := token.attrs.get("href") or token.attrs.get("src"):
                yield f"{address}{unquote(str(address))}{_parser.normalizeLinkText(str(address))}"
                yield str(token.attrs.get("title", ""))


def _code(code: str, language: str, _: str) -> str:
    """An empty result leaves the code plain."""
    if language.lower() not in _LANGUAGES or len(code) > LONGEST_HIGHLIGHT:
        return ""
    return highlight(code, get_lexer_by_name(language, stripnl=False), HtmlFormatter(nowrap=True))


def _fence(renderer: Any, tokens: Sequence[Token], at: int, *more: object) -> str:
    """Whatever follows the backticks shows, unless it only names a language."""
    words = tokens[at].info.strip()
    named = not words or words.lower() in _LANGUAGES
    caption = "" if named else f"<p><code>{escape(words)}</code></p>"
    return f"{caption}{renderer.fence(tokens, at, *more)}"


def _maths(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    token = tokens[at]
    display = "inline" if token.type == "math_inline" else "block"
    try:
        if len(token.content) <= LONGEST_FORMULA and (typeset := _typeset(token.content, display)):
            return typeset
    except Exception:  # the converter has no common base for its complaints about a formula
        pass
    return str(Markup("<code>%s</code>") % token.content)


def _typeset(written: str, display: str) -> str | None:
    """None where MathML would not show all of the formula."""
    written = _ROW_GAP.sub("", written)
    formula = re.sub(r"(\\.)|%", lambda found: found[1] or r"\%", written)  # never a comment
    formula = _GATHERED.sub(r"\1{matrix}", _ALIGNED.sub(r"\1{align*}", formula))
    # As a tree, since the converter's own string passes the content of \text on as markup.
    tree = convert_to_element(formula, display=display)
    for element in tree.iter():
        if element.text:
            text = re.sub(r"&#x(\w+);", lambda found: chr(int(found[1], 16)), element.text)
            element.text = re.sub(r"\\([%&$#_])", r"\1", text)
    # The normal form turns the letters of \mathbb and its like back into plain ones.
    wanted, shown = _LAYOUT.sub("", written), "".join(tree.itertext())
    if re.search(r"[\ud800-\udfff]", shown):  # from \unicode, and no page can hold them
        return None
    if _loses(normalize("NFKD", wanted), normalize("NFKD", shown)):
        return None
    return tostring(tree, encoding="unicode")


def _display_maths(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Holds a formula's lines together, since `=` or `- b` would make a heading or a list."""
    at, end = state.bMarks[line], state.eMarks[line]
    while opening := _DISPLAY_OPENING.search(state.src, at, end):
        start = opening.end() - 2
        above = state.src[max(start - LONGEST_FORMULA, 0) : start].rpartition("\n\n")[2]
        closes = state.src[start] == "$" and above.count("$$") % 2
        at = ((None if closes else _DISPLAY.match(state.src, start)) or opening).end()
    after = line + 1 + state.src.count("\n", end, at)
    if not line + 1 < after <= end_line:
        return False
    if not silent:
        state.push("paragraph_open", "p", 1).map = [line, after]
        inline = state.push("inline", "", 0)
        inline.content = state.getLines(line, after, state.blkIndent, False).strip()
        state.push("paragraph_close", "p", -1)
        state.line = after
    return True


def _bracket_maths(state: StateInline, silent: bool) -> bool:
    """The delimiters that most chat models write. Markdown would take them for escapes."""
    found = _BRACKET_MATHS.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        token = state.push("math_inline" if found[1] else "math_inline_double", "math", 0)
        token.content = found[1] or found[2]
    state.pos = found.end()
    return True


def _image(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    image = tokens[at]
    title = f' "{image.attrs["title"]}"' if "title" in image.attrs else ""
    return str(escape(f"![{image.content}]({image.attrs['src']}{title})"))


def _heading(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    """A response's headings are no part of the page's outline."""
    opening = f'<p dir="auto" class="heading {tokens[at].tag}">'
    return opening if tokens[at].nesting > 0 else "</p>"


def _keep_numbers(state: StateCore) -> None:
    """Items show their own numbers. They count on only while all repeat the first one."""
    firsts: dict[int, str | None] = {}  # by level
    for before, token in pairwise(state.tokens):
        if before.type == "ordered_list_open":
            firsts[token.level] = token.info
        elif token.type == "list_item_open" and token.info not in ("", firsts.get(token.level)):
            token.attrSet("value", token.info)
            firsts[token.level] = None


def _set_directions(state: StateCore) -> None:
    for token in state.tokens:
        if token.level == 0 and token.nesting > 0:
            token.attrSet("dir", "auto")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """The cleaner would drop any other address, such as the `x` of `f[i](x)`."""
        return bool(_LINK.match(url))


_parser = _Parser(
    "commonmark", {"html": False, "breaks": True, "highlight": _code, "maxNesting": 50}
)
# A link's definition would vanish from the page, and a labeller must see all that was written.
_parser.enable(["table", "strikethrough"]).disable("reference")
_parser.use(
    dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True, allow_labels=False
)
_parser.inline.ruler.before("escape", "bracket_maths", _bracket_maths)
_parser.block.ruler.before("lheading", "display_maths", _display_maths, {"alt": ["paragraph"]})
_parser.core.ruler.push("everything", _keep_everything)
_parser.core.ruler.push("numbers", _keep_numbers)
_parser.core.ruler.push("directions", _set_directions)
for _kind in ("math_inline", "math_inline_double", "math_block"):
    _parser.add_render_rule(_kind, _maths)
_parser.add_render_rule("fence", _fence)
_parser.add_render_rule("image", _image)
_parser.add_render_rule("heading_open", _heading)
_parser.add_render_rule("heading_close", _heading)
