"""How `usm label` asks a language model. Each field is the command's option of the same name."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from usm.errors import SettingsError

_TOTAL = "A hard limit on all {} for this output, the pilot's and earlier commands' too."


@dataclass(frozen=True, kw_only=True)
class LabelSettings:
    endpoint: Annotated[
        str, Option(metavar="URL", help="An OpenAI-compatible server, usually ending in /v1.")
    ]
    model: Annotated[str, Option(metavar="NAME", help="The model's name on that server.")]
    key_variable: Annotated[
        str | None,
        Option(metavar="NAME", help="The variable that holds the key, if not OPENAI_API_KEY."),
    ] = None
    samples: Annotated[int, Option(min=1, help="The most samples of a problem.")] = 5
    agree: Annotated[int, Option(min=1, help="Stop when so many give the same answer.")] = 2
    temperature: Annotated[float, Option(min=0, help="At 0, agreement says nothing.")] = 0.7
    reply_tokens: Annotated[
        int | None,
        Option(min=1, help="The longest reply. By default 512, and up to 25,000 if that cuts off."),
    ] = None
    reasoning_effort: Annotated[
        str | None, Option(metavar="LEVEL", help="For a reasoning model, such as none or low.")
    ] = None
    extra_body: Annotated[
        str | None, Option(metavar="JSON", help="More fields for each request, as a JSON object.")
    ] = None
    max_requests: Annotated[int | None, Option(min=0, help=_TOTAL.format("requests"))] = None
    max_tokens: Annotated[int | None, Option(min=0, help=_TOTAL.format("tokens"))] = None
    input_price: Annotated[float | None, Option(min=0, help="Of a million prompt tokens.")] = None
    output_price: Annotated[float | None, Option(min=0, help="Of a million reply tokens.")] = None
    concurrency: Annotated[int, Option(min=1, max=512, help="Requests at once.")] = 8
    timeout: Annotated[float, Option(min=0.01, help="Seconds to wait for a reply.")] = 300
    retries: Annotated[int, Option(min=0, help="How often to repeat a failed request.")] = 6
    shots: Annotated[int, Option(min=0, help="How many examples to show.")] = 4
    pilot_size: Annotated[int, Option(min=1, help="The most problems in the pilot.")] = 100

    def __post_init__(self) -> None:
        if (self.input_price is None) != (self.output_price is None):
            raise SettingsError("Give both --input-price and --output-price, or neither.")
