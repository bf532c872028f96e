"""What every request gets: an id, protective headers, a count and a line in the log."""

import logging
import random
import time

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prefloop.service.ops.logs import request_id
from prefloop.service.ops.traffic import Meter
from prefloop.web.problems import problem

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"private, no-cache"),
]
_UNRECORDED = {"GET /healthz", "GET /readyz", "GET /static/{name:path}"}

log = logging.getLogger("prefloop.requests")


class Recording:
    def __init__(self, app: ASGIApp, meter: Meter, root: str) -> None:
        self.app, self.meter, self.root = app, meter, root

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        # No secret, and asking the system for randomness would let go of the interpreter.
        started, status, identity = time.perf_counter(), 0, f"{random.getrandbits(64):016x}"
        request_id.set(identity)
        # Not uvicorn's root path, which would break behind a proxy that passes the prefix on.
        scope["root_path"] = self.root

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = [*_HEADERS, (b"x-request-id", identity.encode())]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            await self.app(scope, receive, send_with_headers)
        except ClientDisconnect:
            status = 499
        except Exception:
            if status:
                # Only a cut connection tells the client that a stream is incomplete.
                status = 500
                raise
            log.exception("A request failed")
            detail = f"internal error; the log has the details under request {identity}"
            await problem(Request(scope), 500, detail)(scope, receive, send_with_headers)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """By the route's pattern, never its address, which may hold a secret."""
        matched = scope.get("route")
        known = matched and scope["method"] in matched.methods
        route = f"{scope['method']} {matched.path}" if matched and known else "unknown"
        if route not in _UNRECORDED:
            self.meter.count(route, status, seconds)
            fields = {"route": route, "status": status, "ms": round(seconds * 1000, 1)}
            log.info("request", extra={"fields": fields})
