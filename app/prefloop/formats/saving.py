"""Writing a file that appears only when it is whole."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

CHUNK = 2**18


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    partial = target.with_name(f"{target.name}.part")
    try:
        with partial.open("wb") as file:
            yield file
            sync(file)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def save(parts: Iterable[bytes], target: Path) -> Path:
    with replacing(target) as file:
        file.writelines(parts)
    return target


def sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def in_chunks(lines: Iterable[bytes]) -> Generator[bytes, None, None]:
    """A write, or a trip to a thread, is dearer than making a line."""
    chunk = bytearray()
    for line in lines:
        chunk += line
        if len(chunk) >= CHUNK:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)
