"""The routes of `usm serve`, and their limits."""

from functools import lru_cache
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse

from usm.errors import UsmError
from usm.inference.predictor import ModelParts
from usm.report.templates import render
from usm.serving.answering import Answerer, Question
from usm.serving.batching import Batcher, OverloadedError
from usm.serving.schemas import MOST_TEXTS, Health, Refusal, SolveReply, SolveRequest
from usm.version import __version__

MOST_BYTES = 2**20
MOST_WAITING = 2000  # texts
_BATCH_SIZE = 64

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


def create_app(parts: ModelParts, least_confidence: float = 0.0, threads: int = 1) -> FastAPI:
    answerer = Answerer(parts, threads)
    batcher = Batcher(answerer, _BATCH_SIZE, MOST_WAITING)
    threshold = lru_cache(parts.calibration.threshold)
    page = render("usm.serving", "page", sample=answerer.sample)
    app = FastAPI(
        title="usm",
        version=__version__,
        docs_url=None,  # both viewers load their scripts from elsewhere
        redoc_url=None,
        max_body_size=MOST_BYTES,
        exception_handlers={RequestValidationError: _explain},
    )

    @app.post(
        "/solve", response_model=SolveReply, response_model_exclude_unset=True, responses=_REFUSALS
    )
    async def solve(body: SolveRequest) -> dict[str, Any]:
        """Solve each text. One that cannot be solved gets a `reason`, and fails no other."""
        if len(body.texts) > MOST_TEXTS:
            raise HTTPException(413, f"Send at most {MOST_TEXTS:,} texts in one request.")
        try:
            asked = threshold(body.min_precision).confidence if body.min_precision else 0.0
            least = max(least_confidence, asked)
            questions = [Question(text, body.decimal_mark, least) for text in body.texts]
            return {"solutions": await batcher.submit(questions)}
        except UsmError as error:
            raise HTTPException(422, f"min_precision: {error}") from error
        except OverloadedError as error:
            message = "The server is busy. Try again shortly."
            raise HTTPException(503, message, {"Retry-After": "1"}) from error

    @app.get("/health")
    async def health() -> Health:
        """The model is loaded. This does not wait in its queue."""
        solver, language = parts.spec.settings.name, parts.language
        return Health(
            version=__version__, solver=solver, language=language, waiting=batcher.waiting
        )

    @app.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(page)

    return app


async def _explain(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own reply would repeat the whole input."""
    first = error.errors()[0]
    key = next((each for each in first["loc"][1:] if isinstance(each, str)), "the body")
    return JSONResponse({"detail": f"{key[:50]}: {first['msg']}. {_FORM}"}, 422)
