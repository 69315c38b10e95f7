"""The bodies of requests and replies, from which the OpenAPI description is made."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, model_validator

from usm.data.text.reading_options import DecimalMark

MOST_TEXTS = 1000


class SolveRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    # An item that is no string gets a reason, like any other text that cannot be read.
    texts: Annotated[list[SkipValidation[str]], Field(json_schema_extra={"maxItems": MOST_TEXTS})]
    min_precision: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Withhold answers until this share of the others is right. "
        "It cannot lower the server's own.",
    )
    min_confidence: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Withhold answers below this confidence. It promises nothing, and cannot "
        "lower the server's own.",
    )
    decimal_mark: DecimalMark | None = Field(None, description="With comma, 2,5 is 2.5.")


class CheckRequest(SolveRequest):
    answers: list[SkipValidation[str | float]] = Field(description="One for each text.")

    @model_validator(mode="after")
    def _has_an_answer_for_each_text(self) -> "CheckRequest":
        if len(self.answers) != len(self.texts):
            raise ValueError("give as many answers as texts")
        return self


class Solution(BaseModel):
    equation: str | None
    answer: int | float | None = Field(description="The answer, if it is one number.")
    answer_text: str | None = Field(description="Any answer, as a teacher would write it.")
    steps: list[str]
    confidence: float | None = Field(description="The chance that the answer is right.")
    reason: str | None = Field(description="Why there is no answer.")
    option: str | None = Field(None, description="Only for a problem with answer options.")
    unknowns: list[dict[str, int | float]] | None = Field(
        None, description="Only for equations with unknowns: their values, in each solution."
    )
    asked: list[str] | None = Field(None, description="Which of them the answer gives.")


class SolveReply(BaseModel):
    solutions: list[Solution] = Field(description="One for each text, in order.")


class Check(Solution):
    """The model's own solution, and what it makes of the given answer."""

    reason: str | None = Field(description="Why there is no chance, or else no solution.")
    chance_right: float | None = Field(description="That the given answer is right.")
    key_equation: str | None = Field(description="An equation that gives it.")
    likelier_answer: str | None = Field(description="The model's answer, if that is likelier.")


class CheckReply(BaseModel):
    checks: list[Check] = Field(description="One for each text, in order.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str = Field(description="usm's.")
    solver: str
    language: str = Field(description="An ISO 639 code, and for the starter `en, zh`.")
    waiting: int = Field(description="How many texts are in the queue.")


class Refusal(BaseModel):
    detail: str
