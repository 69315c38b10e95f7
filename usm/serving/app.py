"""The routes of `usm serve`, and their limits."""

import asyncio
import json
from collections.abc import Awaitable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response

from usm.data.rows.row import Row
from usm.data.text.reading_options import DecimalMark
from usm.errors import UsmError
from usm.inference.answer_keys.checking import KeyCheck
from usm.inference.predictor import BATCH_SIZE, ModelParts
from usm.inference.promises import NO_THRESHOLD, Threshold
from usm.serving.answering import Answerer, Question
from usm.serving.batching import Batcher, OverloadedError
from usm.serving.page import for_the_page, page_html, solved_sheet
from usm.serving.schemas import (
    MOST_TEXTS,
    CheckReply,
    CheckRequest,
    Health,
    Refusal,
    SolveReply,
    SolveRequest,
)
from usm.serving.worksheets.reading import read_worksheet
from usm.version import __version__

MOST_BYTES = 2**20
MOST_WAITING = 2000  # texts
_CLIENT_HAS_GONE = 499

_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"model": Refusal, "description": "The body cannot be decoded."},
    413: {
        "model": Refusal,
        "description": f"Over {MOST_TEXTS:,} texts or, in plain text, {MOST_BYTES:,} bytes.",
        "content": {"text/plain": {}},
    },
    422: {"model": Refusal, "description": "A malformed body, or a precision beyond promise."},
    503: {"model": Refusal, "description": "The queue is full. Try again after Retry-After."},
}


def create_app(parts: ModelParts, floor: Threshold = NO_THRESHOLD, threads: int = 1) -> FastAPI:
    """`floor` is the server's threshold, which a request can only raise."""
    answerer = Answerer(parts, threads)
    batcher = Batcher(answerer, BATCH_SIZE, MOST_WAITING)
    reader = ThreadPoolExecutor(1)  # worksheets are read one at a time, off the event loop
    threshold_of = lru_cache(partial(Threshold.of, parts))
    writings = [model.writing for model in parts.by_language.values()]
    page = page_html(writings, "" if parts.third_language else answerer.sample)
    app = FastAPI(
        title="usm",
        version=__version__,
        servers=[{"url": "."}],  # beside the description, also under a proxy's prefix
        docs_url=None,  # both viewers load their scripts from elsewhere
        redoc_url=None,
        max_body_size=MOST_BYTES,
        exception_handlers={RequestValidationError: _explain},
    )

    async def answered(
        questions: Sequence[Question | Row], threshold: Threshold, request: Request
    ) -> list[KeyCheck]:
        try:
            checks = await _while_connected(request, batcher.submit(questions))
        except OverloadedError as error:
            message = "The server is busy. Try again shortly."
            raise HTTPException(503, message, {"Retry-After": "1"}) from error
        return [checked.withheld_below(threshold) for checked in checks]

    def threshold_for(body: SolveRequest) -> Threshold:
        """Also refuse a request that is too large."""
        if len(body.texts) > MOST_TEXTS:
            raise HTTPException(413, f"Send at most {MOST_TEXTS:,} texts in one request.")
        try:
            return floor.at_least(threshold_of(body.min_precision, body.min_confidence))
        except UsmError as error:
            raise HTTPException(422, f"min_precision: {error}") from error

    post = partial(app.post, response_model_exclude_unset=True, responses=_REFUSALS)

    @post("/solve", response_model=SolveReply)
    async def solve(body: SolveRequest, request: Request) -> dict[str, Any]:
        """Solve each text. One that cannot be solved gets a `reason`, and fails no other."""
        questions = [Question(text, body.decimal_mark) for text in body.texts]
        checks = await answered(questions, threshold_for(body), request)
        return {"solutions": [checked.solution.to_dict() for checked in checks]}

    @post("/check", response_model=CheckReply)
    async def check(body: CheckRequest, request: Request) -> dict[str, Any]:
        """Say whether each answer follows from its text. Each is judged alone."""
        keyed = zip(body.texts, body.answers, strict=True)
        questions = [Question(text, body.decimal_mark, key) for text, key in keyed]
        checks = await answered(questions, threshold_for(body), request)
        return {"checks": [checked.to_dict() for checked in checks]}

    @app.post("/worksheet", include_in_schema=False)
    async def worksheet(
        request: Request, name: str | None = None, decimal_mark: DecimalMark | None = None
    ) -> Response:
        """The body is what was pasted into the page, or else the file of this name."""
        content, reading = await request.body(), replace(parts.reading, decimal_mark=decimal_mark)
        try:
            sheet = await asyncio.wrap_future(reader.submit(read_worksheet, content, name, reading))
        except UsmError as error:
            raise HTTPException(422, for_the_page(str(error))) from error
        checks = await answered(sheet.rows, floor, request)
        solved = await asyncio.to_thread(solved_sheet, sheet, checks, name)
        # With ASCII escapes, since a damaged row may hold half a character.
        return Response(json.dumps(solved), media_type="application/json")

    @app.get("/health")
    async def health() -> Health:
        """The model is loaded. This does not wait in its queue."""
        solver = parts.spec.settings.name
        language = ", ".join(writing.language for writing in writings)
        return Health(
            version=__version__, solver=solver, language=language, waiting=batcher.waiting
        )

    @app.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(page)

    return app


async def _while_connected(request: Request, work: Awaitable[list[KeyCheck]]) -> list[KeyCheck]:
    """Cancel the work if the client goes. Once the body is read, `receive` reports only that."""
    working, gone = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, gone], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise HTTPException(_CLIENT_HAS_GONE, "The client has gone.")
        return working.result()
    finally:
        working.cancel()
        gone.cancel()


async def _explain(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own reply would repeat the whole input."""
    first = error.errors()[0]
    key = next((part for part in first["loc"][1:] if isinstance(part, str)), "the body")
    answers = ', "answers": ["..."]' if request.url.path.endswith("/check") else ""
    form = f'Send {{"texts": ["..."]{answers}}} with Content-Type: application/json.'
    return JSONResponse({"detail": f"{key[:50]}: {first['msg']}. {form}"}, 422)
