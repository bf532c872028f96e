"""Names, choices, numbers and times as people type them. What is ambiguous is an error."""

import math
import re
import reprlib
import unicodedata
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from prefloop.feedback.comparison import Choice

RESPONSE_WORDS = (
    "response|answer|output|completion|text|summary|option|candidate|reply|generation"
    "|continuation|item"
)
_SIDE = f"(?:{RESPONSE_WORDS}|model|assistant)?"
_CHOICES: dict[Choice, re.Pattern[str]] = {
    "a": re.compile(f"{_SIDE}(?:a|1|left|first){_SIDE}(?:isbetter|better|wins)?"),
    "b": re.compile(f"{_SIDE}(?:b|2|right|second){_SIDE}(?:isbetter|better|wins)?"),
    "tie": re.compile("tied?|draw|equal(?:lygood)?|same|both(?:are)?good|tieinconsistent"),
    "both_bad": re.compile("(?:tie)?both(?:are)?bad|neither"),
}
_YES = frozenset({"true", "yes", "y", "1", "good", "desirable", "thumbsup"})
_NO = frozenset({"false", "no", "n", "0", "bad", "undesirable", "thumbsdown"})
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "nat", "null"})
_GROUPED = re.compile(r"-?\d{1,3}([ ,.])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
_NUMERIC = re.compile(r"\s*[-+\u2212]?\d[\d.,]*\s*")

_HOURS_FROM_UTC = {"PST": -8, "PDT": -7, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2}
_ZONES = {zone: hours * 3600 for zone, hours in _HOURS_FROM_UTC.items()}
# dateutil reads GMT+2 as POSIX does, two hours west. Browsers and spreadsheets mean east.
_NAMED_OFFSET = re.compile(r"\s*(?:GMT|UTC?)\s*([-+]\d[\d:]*)(?:\s*\(.*\))?", re.IGNORECASE)
# It also fills in the parts that a date lacks, which then differ between these two.
_FILLERS = (datetime(2000, 1, 1), datetime(2004, 3, 15))
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def shown(value: object) -> str:
    return reprlib.repr(value)


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def is_missing(value: object) -> bool:
    """As R, pandas and spreadsheets write it. Never for text, where NA may be a response."""
    return value is None or (isinstance(value, str) and value.strip().lower() in _MISSING)


def squash(name: str) -> str:
    """Equal for `Prompt ID`, `promptId` and `prompt_id`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(maxsize=1024)
def _word(typed: str) -> str:
    if _NUMERIC.fullmatch(typed):  # -1 and 0.1 must not become 1
        return re.sub(r"[.,]0$", "", typed.strip())
    return squash(typed)


@lru_cache(maxsize=1024)
def _choice(word: str) -> Choice | None:
    return next((choice for choice, spelt in _CHOICES.items() if spelt.fullmatch(word)), None)


def find_choice(value: object) -> Choice | None:
    return _choice(_word(str(value)[:100])) if type(value) in (str, int, float) else None


def as_choice(value: object) -> Choice:
    if choice := find_choice(value):
        return choice
    raise ValueError(f"{shown(value)} should be a, b, tie or both_bad (or 1 for a and 2 for b)")


def find_truth(value: object) -> bool | None:
    word = _word(str(value)[:100])
    return True if word in _YES else False if word in _NO else None


def as_truth(value: object) -> bool:
    truth = find_truth(value)
    if truth is None:
        raise ValueError(f"{shown(value)} should be true or false")
    return truth


def as_number(value: object) -> float:
    if type(value) is int and abs(value) < 2**53:
        return value
    typed = unicodedata.normalize("NFKC", str(value)).strip().replace("\u2212", "-")
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", typed):
        raise ValueError(f"the comma in {typed} is ambiguous: write a decimal point, or none")
    if grouped := _GROUPED.fullmatch(typed):
        typed = typed.replace(grouped[1], "")
    with suppress(ValueError):
        if math.isfinite(number := float(typed.replace(",", "."))):
            return int(number) if number.is_integer() else number
    raise ValueError(f"{shown(value)} should be a number")


def as_time(value: object) -> float:
    """Unix time. A time without a zone is UTC."""
    try:
        moment = _moment(str(value).strip())
    except (OverflowError, parser.ParserError, parser.UnknownTimezoneWarning):
        moment = None
    if moment is None or not 1900 <= moment.year < 3000:
        raise ValueError(f"{shown(value)} should be a time such as 2024-01-31T09:30:00Z")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _moment(typed: str) -> datetime | None:
    if not re.fullmatch(r"\d{9,}(\.\d+)?", typed):
        with suppress(ValueError):
            return datetime.fromisoformat(typed)
    if re.fullmatch(r"\d+([.,]\d+)?", typed):
        number = float(typed.replace(",", "."))
        if 20_000 < number < 80_000:
            return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
        return _EPOCH + timedelta(seconds=number / 1000 if number > 1e11 else number)
    if len(typed) > 100 or not re.search(r"\d{4}|\d[/.-]\d+[/.-]\d", typed):
        return None
    dotted = bool(re.match(r"\d\d?\.\d\d?\.", typed))
    plain = _NAMED_OFFSET.sub(r" \1", typed)
    with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
        moment, other = (
            parser.parse(plain, default=default, dayfirst=dotted, tzinfos=_ZONES)
            for default in _FILLERS
        )
    if moment != other:
        return None
    if re.match(r"\d\d?[/-]\d\d?[/-]", typed) and moment.month != moment.day <= 12:
        raise ValueError(f"{typed} may start with the day or the month: write it as YYYY-MM-DD")
    return moment
