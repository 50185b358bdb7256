"""The app's HTTP API, which the pages in `static/` call."""

import json
import math
import mimetypes
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.staticfiles import StaticFiles

from objdisco import Box, ObjdiscoError, export_formats, export_run, preview_export
from objdisco_plugins.observers.report.paths import path_of_object
from objdisco_plugins.review import requests
from objdisco_plugins.review.carrying import note_contents
from objdisco_plugins.review.editing import Editor
from objdisco_plugins.review.guard import OwnPagesOnly
from objdisco_plugins.review.learning import Learner
from objdisco_plugins.review.outlining import Outliners, Window
from objdisco_plugins.review.pictures import Pictures
from objdisco_plugins.review.session import Session
from objdisco_plugins.review.table import compile_kernels
from objdisco_plugins.review.teaching import Teaching
from objdisco_plugins.review.views import Order, Pile, Progress, Views

Position = Annotated[int, Query(ge=0)]
PageSize = Annotated[int, Query(ge=1, le=500)]

_SECONDS_TO_FINISH_LEARNING = 15
_OUTLINE_SIDE = 2048
_TAKES_POLYGONS = ("coco", "yolo", "label_studio")
_NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)


async def _body(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_body)]


def create_app(session: Session, teaching: Teaching) -> FastAPI:
    """Learning runs for as long as the app is served."""
    pictures, learner = Pictures(session), Learner(session, teaching.open_classroom)
    outliners = Outliners(pictures, teaching.outliner)
    editor, views = Editor(session, learner, outliners), Views(session, learner)
    chores = ThreadPoolExecutor(1, "chores")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        chores.submit(compile_kernels)
        chores.submit(export_formats, session.run)  # it imports the exporters
        chores.submit(note_contents, session)
        learner.start()
        yield
        outliners.close()
        learner.stop(_SECONDS_TO_FINISH_LEARNING)
        chores.shutdown()

    async def same_run(run: str | None = None) -> None:
        """A tab may outlive its server, and the next one on that port may serve another run."""
        if run not in (None, session.identity):
            raise HTTPException(410, "This page belongs to another run. Reload it.")

    def image_index(index: int) -> int:
        if not 0 <= index < len(session.images):
            raise HTTPException(404, f"This run has no image number {index}.")
        return index

    def window_of(index: int, view: Box | None = None) -> Window:
        return Window.of(index, (session.images[index].height, session.images[index].width), view)

    app = FastAPI(lifespan=lifespan, openapi_url=None, telemetry=_NO_TELEMETRY, dependencies=[Depends(same_run)])
    app.add_middleware(OwnPagesOnly)
    app.add_exception_handler(ObjdiscoError, lambda _, error: _json({"detail": str(error)}, 400))
    app.add_exception_handler(msgspec.DecodeError, lambda _, error: _json({"detail": str(error)}, 422))
    app.add_exception_handler(OSError, lambda _, error: _json({"detail": f"Nothing was saved. {error}"}, 507))

    @app.get("/api/state")
    def state() -> Response:
        with session.current():
            return _json(views.state())

    @app.get("/api/kinds")
    def kinds() -> Response:
        with session.current():
            return _json(views.kinds())

    @app.get("/api/crops")
    def crops(
        kind: Annotated[int | None, Query(ge=0)] = None,
        pile: Pile = "open",
        order: Order = "doubt",
        like_image: Position = 0,
        like_box: str | None = None,
        start: Position = 0,
        limit: PageSize = 48,
    ) -> Response:
        like = (image_index(like_image), _box(like_box)) if like_box else None
        with session.current():
            return _json(views.crops(kind, pile, order, like, start, limit))

    @app.get("/api/split")
    def split(kind: Position, n_groups: Annotated[int, Query(ge=2, le=12)] = 2) -> Response:
        with session.current():
            return _json(views.split(kind, n_groups))

    @app.get("/api/images")
    def images(
        progress: Progress = "unchecked", search: str = "", start: Position = 0, limit: PageSize = 24
    ) -> Response:
        with session.current():
            return _json(views.images(progress, search, start, limit))

    @app.get("/api/images/{index}")
    def image(index: int, fresh: bool = True) -> Response:
        with session.current():
            view, detections = views.image(image_index(index), fresh)
        for shown, found in zip(view["objects"], detections, strict=True):
            shown["outline"] = path_of_object(found, _OUTLINE_SIDE)
        if fresh:
            outliners.drop_waiting()
            outliners.prepare(window_of(index))
        return _json(view)

    @app.get("/api/images/{index}/prepare")
    def prepare(index: int, view: str | None = None) -> Response:
        """The user has zoomed in on a part of this image, or will probably open it next."""
        if view:
            outliners.drop_waiting()
        outliners.prepare(window_of(image_index(index), _box(view) if view else None))
        return _json({})

    @app.get("/api/queue")
    def queue(limit: PageSize = 1) -> Response:
        with session.current():
            return _json(views.ranked("unchecked")[:limit])

    @app.get("/api/images/{index}/picture")
    def picture(index: int, side: Annotated[int | None, Query(ge=16)] = None) -> Response:
        return _jpeg(pictures.whole(image_index(index), side))

    @app.get("/api/images/{index}/crop")
    def crop(index: int, box: str) -> Response:
        return _jpeg(pictures.crop(image_index(index), _box(box)))

    @app.post("/api/actions")
    def act(body: Body) -> Response:
        outcome = editor.carry_out(msgspec.json.decode(body, type=requests.Request))
        chores.submit(note_contents, session)
        with session.current():
            return _json(
                {"message": outcome.message, "drawn": msgspec.to_builtins(outcome.drawn), "state": views.state()}
            )

    @app.get("/api/formats")
    def formats() -> Response:
        described = export_formats(session.run).items()
        return _json([{"name": name, "about": about, "polygons": name in _TAKES_POLYGONS} for name, about in described])

    @app.get("/api/preview")
    def preview(format: str) -> Response:
        with session.current():
            run, version, min_score = session.snapshot(for_counting=True), views.version, session.corrections.min_score
        contents = preview_export(run, format, min_score=min_score)
        return _json(asdict(contents) | {"version": version})

    @app.post("/api/exports")
    def export(body: Body) -> Response:
        wanted = msgspec.json.decode(body, type=requests.Export)
        with session.current():
            run, version, min_score = session.snapshot(), views.version, session.corrections.min_score
        if wanted.version not in (None, version):
            raise HTTPException(409, "The objects have just changed. Look at the new counts, and export again.")
        learner.rest()
        masks: dict[str, Any] = {"masks": "polygons"} if wanted.polygons else {}
        done = export_run(run, wanted.format, skip_changed=wanted.skip_changed, min_score=min_score, **masks)
        return _json(asdict(done.contents) | {"path": str(done.path.absolute()), "notes": done.notes})

    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which no browser runs as a module
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _json(content: Any, status: int = 200) -> Response:
    """Not through FastAPI's own encoder, which visits every value in Python."""
    return Response(json.dumps(content), status, media_type="application/json")


def _jpeg(data: bytes) -> Response:
    return Response(data, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def _box(text: str) -> Box:
    x0, y0, x1, y1 = box = msgspec.convert(text.split(","), Box, strict=False)
    if not (all(math.isfinite(corner) and abs(corner) < 1e6 for corner in box) and x1 > x0 >= 0 and y1 > y0 >= 0):
        raise HTTPException(422, "A box is x0,y0,x1,y1 in pixels.")
    return x0, y0, x1, y1
