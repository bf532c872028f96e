"""Replies that are files."""

from collections.abc import Iterable
from typing import Any

from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from prefloop.formats.saving import in_chunks

DOWNLOAD: dict[int | str, dict[str, Any]] = {
    200: {"description": "A file.", "content": {"*/*": {}}}
}


def download(parts: Iterable[bytes], name: str, media_type: str) -> StreamingResponse:
    """`name` must be of letters, digits and plain marks, as a slug is."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    chunks = in_chunks(parts)
    # Starlette leaves a cancelled stream open, and with it the snapshot that it reads.
    return StreamingResponse(chunks, 200, headers, media_type, BackgroundTask(chunks.close))
