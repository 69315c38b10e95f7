"""The command that has a language model label a file."""

import json
import sys
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import typer
from typer import Option

from usm.cli import options
from usm.cli.console import ConsoleObserver, print_json, print_table, say, tell
from usm.errors import SettingsError, UsmError
from usm.report.summary import NOTHING, percent
from usm.storage.output import Output

app = typer.Typer()

_OWN_FIELDS = {"messages", "model", "n", "stream", "max_tokens", "max_completion_tokens"}
_TOTAL = "A hard limit on all {} for this output, the pilot's and earlier commands' too."


@app.command()
def label(
    file: str,
    endpoint: Annotated[
        str, Option(metavar="URL", help="An OpenAI-compatible server, usually ending in /v1.")
    ],
    model: Annotated[str, Option(metavar="NAME", help="The model's name on that server.")],
    out: Annotated[str, Option(help="A local .jsonl, .csv or .xlsx file.")],
    examples: Annotated[
        str | None,
        Option(metavar="FILE", help="Labeled problems to show the model. By default, the pilot's."),
    ] = None,
    shots: Annotated[int, Option(min=0, help="How many examples to show.")] = 4,
    pilot: Annotated[
        str | None,
        Option(metavar="FILE", help="First measure the model on these labeled problems."),
    ] = None,
    pilot_size: Annotated[int, Option(min=1, help="The most problems in the pilot.")] = 100,
    pilot_only: Annotated[bool, Option("--pilot-only", help="Stop after the pilot.")] = False,
    solver: Annotated[
        str | None, Option(metavar="MODEL", help="Ask first where this saved model is least sure.")
    ] = None,
    samples: Annotated[int, Option(min=1, help="The most samples of a problem.")] = 5,
    agree: Annotated[int, Option(min=1, help="Stop when so many give the same answer.")] = 2,
    temperature: Annotated[float, Option(min=0, help="At 0, agreement says nothing.")] = 0.7,
    reply_tokens: Annotated[
        int | None,
        Option(min=1, help="The longest reply. By default 512, and up to 25,000 if that cuts off."),
    ] = None,
    reasoning_effort: Annotated[
        str | None, Option(metavar="LEVEL", help="For a reasoning model, such as none or low.")
    ] = None,
    extra_body: Annotated[
        str | None, Option(metavar="JSON", help="More fields for each request, as a JSON object.")
    ] = None,
    max_requests: Annotated[int | None, Option(min=0, help=_TOTAL.format("requests"))] = None,
    max_tokens: Annotated[int | None, Option(min=0, help=_TOTAL.format("tokens"))] = None,
    input_price: Annotated[float | None, Option(min=0, help="Of a million prompt tokens.")] = None,
    output_price: Annotated[float | None, Option(min=0, help="Of a million reply tokens.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Estimate the cost, and send nothing.")
    ] = False,
    yes: Annotated[
        bool, Option("--yes", help="Without a limit, spend without asking first.")
    ] = False,
    concurrency: Annotated[int, Option(min=1, max=512, help="Requests at once.")] = 8,
    timeout: Annotated[float, Option(min=0.01, help="Seconds to wait for a reply.")] = 300,
    retries: Annotated[int, Option(min=0, help="How often to repeat a failed request.")] = 6,
    key_variable: Annotated[
        str | None,
        Option(metavar="NAME", help="The variable that holds the key, if not OPENAI_API_KEY."),
    ] = None,
    as_json: options.AsJson = False,
    columns: options.ColumnMapping = None,
    encoding: options.Encoding = None,
    decimal_mark: options.DecimalMarkName = None,
    keys_are: options.KeysAre = None,
    force: options.Force = False,
) -> None:
    """Have a language model label a file. Run it again to go on: no reply is paid for twice."""
    from usm.cli.data import open_file
    from usm.data.rows.proposals import require_gold_rows
    from usm.data.rows.writing import TABLE_SUFFIXES
    from usm.labeling.job import Inputs, open_job
    from usm.labeling.settings import LabelSettings

    sources, writes_nothing = [file, examples, pilot], dry_run or pilot_only
    target = Output.file(out, "label", TABLE_SUFFIXES, sources, force=force or writes_nothing)
    target = replace(target, force=force)
    if (input_price is None) != (output_price is None):
        raise SettingsError("Give both --input-price and --output-price, or neither.")
    if pilot_only and not pilot:
        raise SettingsError("--pilot-only needs labeled problems. Add --pilot FILE.")
    settings = LabelSettings(
        endpoint=endpoint,
        model=model,
        key_variable=key_variable,
        shots=shots,
        samples=samples,
        agree=agree,
        temperature=temperature,
        reply_tokens=reply_tokens,
        reasoning_effort=reasoning_effort,
        extra_body=_parsed_body(extra_body),
        max_requests=max_requests,
        max_tokens=max_tokens,
        input_price=input_price,
        output_price=output_price,
        concurrency=concurrency,
        timeout=timeout,
        retries=retries,
        pilot_size=pilot_size,
    )

    read = partial(open_file, how=options.FileOptions(columns, encoding, decimal_mark, keys_are))
    inputs = Inputs(
        read(file), read(examples) if examples else None, read(pilot) if pilot else None, solver
    )
    for labeled in filter(None, (inputs.examples, inputs.pilot)):
        require_gold_rows(labeled)
    result: dict[str, Any] = {}
    with open_job(inputs, target, settings, ConsoleObserver(), dry_run=dry_run) as job:
        if not dry_run and max_requests is None and max_tokens is None:
            _confirm(job.estimate(with_pool=not pilot_only), asks=not yes)
        if dry_run:
            result["estimate"] = job.estimate(with_pool=not pilot_only)
        elif pilot:
            result["pilot"] = job.pilot(with_pool=not pilot_only)
            if not as_json:
                _print_pilot(result["pilot"])  # now, while the user can still stop the rest
        if not dry_run and not pilot_only:
            result |= job.label()
        result["spent"] = job.spent()
    if as_json:
        print_json(result)
    else:
        _print_result(result, out)
    _refuse_to_call_it_done(result)


def _parsed_body(text: str | None) -> dict[str, Any]:
    try:
        body = json.loads(text or "{}")
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise SettingsError("""--extra-body takes a JSON object, such as '{"top_p": 0.9}'.""")
    if own := sorted(_OWN_FIELDS.intersection(body)):
        raise SettingsError(
            f"--extra-body cannot set {own[0]}, which the limits rely on. Remove it."
        )
    return body


def _confirm(estimate: dict[str, Any], *, asks: bool) -> None:
    if not estimate["problems"]:
        return
    tell("\n".join(_estimate_lines(estimate)))
    tell("No limit is set. --max-tokens or --max-requests would be one.")
    if asks and sys.stdin.isatty() and not typer.confirm("Go on?", err=True):
        raise UsmError("Nothing was sent.")


def _refuse_to_call_it_done(result: dict[str, Any]) -> None:
    """Problems that a limit left out are no failure."""
    failed = sum((reasons := result.get("reasons", {})).values())
    if failed > result.get("labelled", 0) and not result["limit"]:
        reason, count = next(iter(reasons.items()))
        raise UsmError(
            f"Only {result['labelled']:,} of the {result['labelled'] + failed:,} rows that were "
            f"asked about have a label. For {count:,} of the others, {reason}."
        )


def _estimate_lines(estimate: dict[str, Any]) -> list[str]:
    lines = [
        f"{estimate['problems']:,} problems are still to be asked about.",
        f"If the first samples agree, in short replies: about {_usage(estimate['low'])}.",
        f"If none agree, and a model reasons for as long as it may: {_usage(estimate['high'])}.",
    ]
    if estimate["within_limits"] < estimate["problems"]:
        lines.append(
            f"The limits will stop it after about {estimate['within_limits']:,}, or sooner."
        )
    return lines


def _print_pilot(pilot: dict[str, Any]) -> None:
    def interval(figures: dict[str, Any]) -> str:
        return " to ".join(map(percent, figures["interval"]))

    if pilot["count"]:
        say(
            f"Pilot: {percent(pilot['answer_accuracy'])}% of {pilot['count']:,} answers are right "
            f"(95% interval {interval(pilot)})."
        )
        levels = [
            (
                "no label" if level["agreement"] is None else f"{level['agreement']:.2f}",
                level["count"],
                percent(level["answer_accuracy"]),
                NOTHING if level["agreement"] is None else interval(level),
            )
            for level in pilot["by_agreement"]
        ]
        print_table(("agreement", "problems", "correct (%)", "95% interval"), levels)
        say(f"\nAt that rate the whole file takes {_usage(pilot['whole_pool'])}.")
    if pilot["unfinished"]:
        say(
            f"{pilot['unfinished']:,} of the pilot's problems are unfinished: requests failed, or "
            "it reached its share of a limit."
        )


def _print_result(result: dict[str, Any], out: str) -> None:
    if estimate := result.get("estimate"):
        say("\n".join([*_estimate_lines(estimate), "Nothing was sent."]))
    if "rows" in result:
        say(
            f"Wrote {result['rows']:,} rows to {out}: {result['labelled']:,} are model-labelled, "
            f"and {result['rows'] - result['labelled']:,} have a reason in place of a label."
        )
    say(f"Spent on this output in all: {_usage(result['spent'])}.")
    if unmeasured := result["spent"]["unmeasured_requests"]:
        say(f"{unmeasured:,} requests got no count from the server, and are taken at their most.")
    if result.get("unfinished"):
        limit = result["limit"]
        cause = f"the next request could pass {limit}" if limit else "their requests failed"
        say(
            f"{result['unfinished']:,} rows are unfinished: {cause}. To go on, run the same "
            f"command{f' with a higher {limit}' if limit else ' again'}."
        )


def _usage(usage: dict[str, Any]) -> str:
    cost = "" if usage["cost"] is None else f", costing {usage['cost']:,.4f}"
    return f"{usage['requests']:,} requests and {usage['tokens']:,} tokens{cost}"
