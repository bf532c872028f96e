"""Arrow's values as a JSON file would hold them."""

import base64
from collections.abc import Callable
from typing import Any

import filetype
import pyarrow as pa

from prefloop.formats.containers.json_rows import parse_json

Convert = Callable[[Any], Any]
OnUnreadable = Callable[[str], None]
"""Is told what a value is not."""

_BINARY = (pa.binary(), pa.large_binary(), pa.binary_view())


def converter(kind: Any, unreadable: OnUnreadable) -> Convert | None:
    """None where a value of this type needs no change. One that cannot be read becomes null."""
    convert = _converter(kind, unreadable)
    return convert and (lambda value: None if value is None else convert(value))


def _converter(kind: Any, unreadable: OnUnreadable) -> Convert | None:
    if isinstance(kind, pa.JsonType):
        return lambda text: _read(parse_json, text, "JSON", unreadable)
    if kind in _BINARY or isinstance(kind, pa.FixedSizeBinaryType):
        return lambda content: _read(bytes.decode, content, "UTF-8", unreadable)
    if isinstance(kind, pa.MapType):
        item = converter(kind.item_type, unreadable) or (lambda value: value)
        return lambda pairs: {str(_key(key)): item(value) for key, value in pairs}
    if isinstance(kind, pa.StructType):
        if sorted(kind.names) == ["bytes", "path"] and kind.field("bytes").type in _BINARY:
            return _medium
        fields = {one.name: found for one in kind if (found := converter(one.type, unreadable))}
        if fields:
            return lambda value: value | {name: to(value[name]) for name, to in fields.items()}
    elif isinstance(kind, pa.DictionaryType):
        return converter(kind.value_type, unreadable)
    elif hasattr(kind, "value_field") and (each := converter(kind.value_type, unreadable)):
        return lambda values: list(map(each, values))
    return None


def _key(key: object) -> object:
    return key.decode(errors="backslashreplace") if isinstance(key, bytes) else key


def _read(read: Convert, value: object, kind: str, unreadable: OnUnreadable) -> Any:
    try:
        return read(value)
    except ValueError:
        unreadable(kind)
        return None


def _medium(stored: dict[str, Any]) -> Any:
    """An image, audio or video, as Hugging Face stores them."""
    if not (content := stored["bytes"]):
        return stored["path"]
    kind = filetype.guess_mime(content) or "application/octet-stream"
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
