"""The command that has a language model label a file."""

import sys
from dataclasses import replace
from typing import Annotated, Any

import typer
from typer import Option

from usm.cli import options
from usm.cli.console import ConsoleObserver, print_json, print_table, say, tell
from usm.cli.data import open_file
from usm.data.rows.dataset import Dataset
from usm.data.rows.proposals import require_gold_rows
from usm.data.rows.writing import TABLE_SUFFIXES
from usm.errors import SettingsError, UsmError
from usm.labeling.settings import LabelSettings
from usm.report.summary import NOTHING, percent
from usm.storage.output import Output


def label(
    settings: LabelSettings,
    file: str,
    out: Annotated[str, Option(help="A local .jsonl, .csv or .xlsx file.")],
    examples: Annotated[
        str | None,
        Option(metavar="FILE", help="Labeled problems to show the model. By default, the pilot's."),
    ] = None,
    pilot: Annotated[
        str | None,
        Option(metavar="FILE", help="First measure the model on these labeled problems."),
    ] = None,
    pilot_only: Annotated[bool, Option("--pilot-only", help="Stop after the pilot.")] = False,
    solver: Annotated[
        str | None, Option(metavar="MODEL", help="Ask first where this saved model is least sure.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Estimate the cost, and send nothing.")
    ] = False,
    yes: Annotated[
        bool, Option("--yes", help="Without a limit, spend without asking first.")
    ] = False,
    as_json: options.AsJson = False,
    how: options.FileOptions = options.AS_DETECTED,
    force: options.Force = False,
) -> None:
    """Have a language model label a file. Run it again to go on: no reply is paid for twice."""
    from usm.labeling.job import JobInputs, open_job

    sources, writes_nothing = [file, examples, pilot], dry_run or pilot_only
    target = Output.file(out, "label", TABLE_SUFFIXES, sources, force=force or writes_nothing)
    target = replace(target, force=force)
    if pilot_only and not pilot:
        raise SettingsError("--pilot-only needs labeled problems. Add --pilot FILE.")
    problems = open_file(file, how)
    inputs = JobInputs(problems, _gold(examples, how), _gold(pilot, how), solver)
    result: dict[str, Any] = {}
    with open_job(inputs, target, settings, ConsoleObserver(), dry_run=dry_run) as job:
        if dry_run:
            result["estimate"] = job.estimate(with_pool=not pilot_only)
        else:
            if settings.max_requests is None and settings.max_tokens is None:
                _confirm(job.estimate(with_pool=not pilot_only), asks=not yes)
            if pilot:
                result["pilot"] = job.pilot(with_pool=not pilot_only)
                if not as_json:
                    _print_pilot(result["pilot"])  # now, while the user can still stop the rest
            if not pilot_only:
                result |= job.label()
        result["spent"] = job.spent()
    if as_json:
        print_json(result)
    else:
        _print_result(result, out)
    _fail_if_mostly_unlabeled(result)


def _gold(file: str | None, how: options.FileOptions) -> Dataset | None:
    if not file:
        return None
    require_gold_rows(dataset := open_file(file, how))
    return dataset


def _confirm(estimate: dict[str, Any], *, asks: bool) -> None:
    if not estimate["problems"]:
        return
    tell("\n".join(_estimate_lines(estimate)))
    tell("No limit is set. --max-tokens or --max-requests would be one.")
    if asks and sys.stdin.isatty() and not typer.confirm("Go on?", err=True):
        raise UsmError("Nothing was sent.")


def _fail_if_mostly_unlabeled(result: dict[str, Any]) -> None:
    """Fail if most rows that were asked about have no label, unless a limit stopped the job."""
    reasons = result.get("reasons", {})
    failed = sum(reasons.values())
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
