"""Images, audio and video in records.

A record names each as a data URL, as a file that comes in the same import, or by its stored name.
"""

import base64
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import filetype

from prefloop.formats.limits import LARGEST_MEDIA, MIB

TYPES = {
    **{ending: f"image/{ending}" for ending in ("png", "gif", "webp", "avif")},
    **{ending: f"audio/{ending}" for ending in ("wav", "ogg", "flac")},
    **{ending: f"video/{ending}" for ending in ("mp4", "webm")},
    **{"jpg": "image/jpeg", "mp3": "audio/mpeg", "m4a": "audio/mp4"},
}
"""By ending. Browsers play these, and none of them can hold a script."""

SIGNATURE = 8192
_MENTION = re.compile(rf"data:(image|audio|video)/|.*\.(jpeg|{'|'.join(TYPES)})$", re.IGNORECASE)


@dataclass(frozen=True)
class Medium:
    name: str  # a digest of the content, with the ending of its type
    content: bytes

    @classmethod
    def of(cls, content: bytes) -> "Medium":
        """Raises ValueError unless browsers can show it."""
        if len(content) > LARGEST_MEDIA:
            raise ValueError(f"it is larger than {LARGEST_MEDIA // MIB} MiB")
        ending = _ending(content[:SIGNATURE])
        if ending not in TYPES:
            raise ValueError(f"its content is none of {', '.join(sorted(TYPES))}")
        return cls(f"{hashlib.sha256(content).hexdigest()}.{ending}", content)

    @classmethod
    def of_url(cls, url: str) -> "Medium":
        return cls.of(base64.b64decode(url.partition(";base64,")[2]))

    def url(self) -> str:
        return f"data:{type_of(self.name)};base64,{base64.b64encode(self.content).decode()}"


def media_url(file: str | PathLike[str] | bytes) -> str:
    """A file's data URL, for the `media` of a record."""
    return Medium.of(file if isinstance(file, bytes) else Path(file).read_bytes()).url()


def is_media(start: bytes) -> bool:
    """By a file's first SIGNATURE bytes."""
    return _ending(start) in TYPES


def _ending(start: bytes) -> str | None:
    """Some signatures are plain words, such as GIF and ID3, so text is ruled out first."""
    return filetype.guess_extension(start) if re.search(rb"[\x00-\x08]", start) else None


def names_media(listed: Iterable[object]) -> bool:
    return all(isinstance(one, str) and _MENTION.match(one.strip()) for one in listed)


def type_of(stored_name: str) -> str:
    return TYPES[stored_name.rpartition(".")[2]]


def kind_of(mention: str) -> str:
    """image, audio or video."""
    ending = mention.rpartition(".")[2].lower()
    named = mention[5:] if mention.startswith("data:") else TYPES.get(ending, "image")
    return named.partition("/")[0]
