"""Jinja, with the filters that pages share."""

import base64
import time
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

import prefloop
from prefloop.formats.media import kind_of
from prefloop.web.markup import markdown, word_differences

FRONTEND = Path(prefloop.__file__).parent / "frontend"
UNKNOWN = "\N{EN DASH}"


def number(value: float | None, digits: int = 0, sign: str = "") -> str:
    if value is None:
        return UNKNOWN
    return f"{value:{sign}z,.{digits}f}".replace("-", "\N{MINUS SIGN}")


def percent(value: float | None, digits: int = 0) -> str:
    return UNKNOWN if value is None else f"{value:z.{digits}%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:z.{0 if seconds >= 10 else 1}f} s"


def ago(moment: datetime | float | None) -> str:
    if moment is None:
        return UNKNOWN
    seconds = time.time() - (moment.timestamp() if isinstance(moment, datetime) else moment)
    return f"{duration(seconds)} ago" if seconds >= 10 else "just now"


def words(name: str) -> str:
    return "good or bad" if name == "good_bad" else name.replace("_", " ")


def data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FRONTEND / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
environment.filters |= {
    function.__name__: function
    for function in (markdown, word_differences, number, percent, duration, ago, words, data_url)
}
environment.filters["media_kind"] = kind_of
environment.globals["zip"] = zip


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    root = request.scope["root_path"]
    shared = {
        "root": root,
        "api": f"{root}/api/v1",
        "query": request.query_params,
        "path": request.scope["path"].removeprefix(root),
        "user": getattr(request.state, "caller", None),
        "project": getattr(request.state, "project", None),
        "settings": request.app.state.site.settings,
    }
    return HTMLResponse(environment.get_template(template).render(shared | values), status)
