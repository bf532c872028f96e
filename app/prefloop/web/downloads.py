"""Replies that are files."""

from collections.abc import Generator, Iterable
from typing import Any

from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

CHUNK = 2**18
DOWNLOAD: dict[int | str, dict[str, Any]] = {
    200: {"description": "A file.", "content": {"*/*": {}}}
}


def download(parts: Iterable[bytes], name: str, media_type: str) -> StreamingResponse:
    """`name` must be of letters, digits and plain marks, as a slug is."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    chunks = _in_chunks(parts)
    # Starlette leaves a cancelled stream open, and with it the snapshot that it reads.
    return StreamingResponse(chunks, 200, headers, media_type, BackgroundTask(chunks.close))


def _in_chunks(parts: Iterable[bytes]) -> Generator[bytes, None, None]:
    """Each chunk costs a trip to a thread, which is dearer than writing a line."""
    chunk = bytearray()
    for part in parts:
        chunk += part
        if len(chunk) >= CHUNK:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)
