"""The routes of `usm serve`, and their limits."""

import asyncio
from collections.abc import Awaitable
from functools import lru_cache, partial
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse

from usm.errors import UsmError
from usm.inference.predictor import BATCH_SIZE, ModelParts
from usm.inference.promises import NO_THRESHOLD, Threshold
from usm.serving.answering import Answer, Answerer, Question
from usm.serving.batching import Batcher, OverloadedError
from usm.serving.page import for_the_page, page_html
from usm.serving.schemas import MOST_TEXTS, Health, Refusal, SolveReply, SolveRequest
from usm.version import __version__

MOST_BYTES = 2**20
MOST_WAITING = 2000  # texts
_CLIENT_HAS_GONE = 499

_FORM = 'Send {"texts": ["..."]} with Content-Type: application/json.'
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
    threshold_of = lru_cache(partial(Threshold.of, parts))
    writings = [model.writing for model in parts.by_language.values()]
    page = page_html(writings, "" if parts.third_language else answerer.sample)
    app = FastAPI(
        title="usm",
        version=__version__,
        docs_url=None,  # both viewers load their scripts from elsewhere
        redoc_url=None,
        max_body_size=MOST_BYTES,
        exception_handlers={RequestValidationError: _explain},
    )

    async def answered(body: SolveRequest, request: Request) -> list[Answer]:
        if len(body.texts) > MOST_TEXTS:
            raise HTTPException(413, f"Send at most {MOST_TEXTS:,} texts in one request.")
        try:
            threshold = floor.at_least(threshold_of(body.min_precision, body.min_confidence))
            questions = [Question(text, body.decimal_mark) for text in body.texts]
            answers = await _while_connected(request, batcher.submit(questions))
        except UsmError as error:
            raise HTTPException(422, f"min_precision: {error}") from error
        except OverloadedError as error:
            message = "The server is busy. Try again shortly."
            raise HTTPException(503, message, {"Retry-After": "1"}) from error
        return [Answer(problem, threshold.applied(solution)) for problem, solution in answers]

    @app.post(
        "/solve", response_model=SolveReply, response_model_exclude_unset=True, responses=_REFUSALS
    )
    async def solve(body: SolveRequest, request: Request) -> dict[str, Any]:
        """Solve each text. One that cannot be solved gets a `reason`, and fails no other."""
        return {"solutions": [solution.to_dict() for _, solution in await answered(body, request)]}

    @app.post("/page", include_in_schema=False)
    async def solve_for_the_page(body: SolveRequest, request: Request) -> JSONResponse:
        answers = await answered(body, request)
        return JSONResponse([for_the_page(problem, solution) for problem, solution in answers])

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


async def _while_connected(request: Request, work: Awaitable[list[Answer]]) -> list[Answer]:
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
    return JSONResponse({"detail": f"{key[:50]}: {first['msg']}. {_FORM}"}, 422)
