"""The routes, and how a reading, an action or a mistake becomes an answer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from nodes.config import Config
from nodes.dashboard import actions, metrics, model, pipeline, sensors
from nodes.dashboard.accuracy import read_accuracy
from nodes.dashboard.guard import CHALLENGE, Guard, refuse
from nodes.dashboard.readers import Readers
from nodes.dashboard.tokens import Tokens
from stream.errors import InputError

# Each function's `asked` is annotated with the form of its query string, or of its JSON body.
READINGS: dict[str, Callable[..., object]] = {
    "status": pipeline.read_status,
    "overview": pipeline.read_overview,
    "requests": pipeline.read_requests,
    "events": pipeline.read_events,
    "sensors": sensors.read_sensors,
    "trace": sensors.read_trace,
    "model": model.read_model,
    "accuracy": read_accuracy,
}
ACTIONS: dict[str, Callable[..., object]] = {
    "labels": actions.label,
    "requests/dismiss": actions.dismiss,
    "model/rollback": actions.roll_back,
    "model/freeze": actions.freeze,
    "model/rename": actions.rename,
}

_STATIC = Path(__file__).with_name("static")
_BODY_BYTES = 2**14
_STATUS_OF = {
    InputError: 400,
    msgspec.DecodeError: 400,
    UnicodeDecodeError: 400,
    ClientDisconnect: 400,
    sensors.NoSuchSensorError: 404,
    ConnectionError: 503,
    TimeoutError: 504,
}


def build_server(config: Config, tokens: Tokens | None) -> uvicorn.Server:
    app = Guard(_build_app(config), tokens)
    settings = uvicorn.Config(
        app, log_config=None, log_level="error", lifespan="off", ws="none", proxy_headers=False
    )
    return uvicorn.Server(settings)


def _build_app(config: Config) -> Starlette:
    readers = Readers(config)

    async def page(request: Request) -> Response:
        # The page holds no data, and it is what asks for the token.
        admitted = request.scope["access"]
        return FileResponse(_STATIC / "index.html", *((200, None) if admitted else (401, CHALLENGE)))

    async def health(request: Request) -> Response:
        ok = await readers.read(pipeline.is_well)
        return _json({"ok": ok}, 200 if ok else 503)

    async def exposition(request: Request) -> Response:
        return Response(await readers.read(metrics.read_metrics), media_type=metrics.MEDIA_TYPE)

    async def access(request: Request) -> Response:
        return _json({"access": request.scope["access"]})

    routes = [
        Route("/", page),
        Route("/healthz", health),
        Route("/metrics", exposition),
        Route("/api/access", access),
        *(_reading_route(f"/api/{path}", reading, readers) for path, reading in READINGS.items()),
        *(_action_route(f"/api/{path}", action, config, readers) for path, action in ACTIONS.items()),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]
    return Starlette(routes=routes, exception_handlers=dict.fromkeys([*_STATUS_OF, HTTPException], _explain))


def _reading_route(path: str, reading: Callable[..., object], readers: Readers) -> Route:
    form = get_type_hints(reading).get("asked")

    async def answer(request: Request) -> Response:
        asked = [msgspec.convert(dict(request.query_params), form, strict=False)] if form else []
        return _json(await readers.read(reading, *asked))

    return Route(path, answer)


def _action_route(path: str, action: Callable[..., object], config: Config, readers: Readers) -> Route:
    decoder = msgspec.json.Decoder(get_type_hints(action)["asked"])

    async def answer(request: Request) -> Response:
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return refuse(415, "Send JSON, with the header Content-Type: application/json.")
        body = b""
        async for part in request.stream():
            if len(body := body + part) > _BODY_BYTES:
                return refuse(413, f"The body is over the limit of {_BODY_BYTES >> 10} KiB.")
        result = await run_in_threadpool(action, config, decoder.decode(body))
        readers.forget()
        return _json(result)

    return Route(path, answer, methods=["POST"])


def _json(value: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refuse(error.status_code, f"{error.detail}. The routes are listed in docs/api.md.")
    return refuse(next(_STATUS_OF[kind] for kind in type(error).__mro__ if kind in _STATUS_OF), str(error))
