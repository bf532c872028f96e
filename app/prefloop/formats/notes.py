"""What a reader left out or read in a way that the user should know of."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

LINES_NAMED = 20
MOST_NOTES = 50


@dataclass
class Notes:
    _counts: Counter[str] = field(default_factory=Counter)
    _lines: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def add(self, text: str, line: int | None = None) -> None:
        if text not in self._counts and len(self._counts) >= MOST_NOTES:
            return
        self._counts[text] += 1
        if line is not None and self._counts[text] <= LINES_NAMED:
            self._lines[text].append(line)

    def on(self, line: int | None) -> list[str]:
        return [text for text, lines in self._lines.items() if line in lines]

    def sentences(self, file: str) -> list[str]:
        return [f"{file}{self._place(text)}: {text}" for text in self._counts]

    def _place(self, text: str) -> str:
        lines = list(dict.fromkeys(self._lines[text]))
        if not lines:
            return ""
        more = self._counts[text] - LINES_NAMED
        listed = ", ".join(map(str, lines)) + (f" and {more:,} more" if more > 0 else "")
        return f", line{'s' * (len(lines) > 1)} {listed}"
