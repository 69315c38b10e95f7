"""What a sweep's ranking and its searches allow one to conclude, in sentences and a table."""

import statistics
from collections.abc import Iterator

from usm.config.search_space import LABEL_RATIO
from usm.evaluation.ranking import Search, Setting, ranking, searches
from usm.report.summary import NOTHING, Table, percent, spread
from usm.storage.objectives import describe_objective
from usm.storage.sweep_state import SweepState, describe, describe_value

_MOST_TOLD = 6  # searches that get sentences of their own
TIED = {True: "yes", False: "no", None: "unknown"}
_METRICS = {
    "selected": ("selected_count", "{:,.0f}".format),
    "correct (%)": ("selected_precision", percent),
    "test (%)": ("test_answer_accuracy", percent),
}


def conclusions(state: SweepState) -> Iterator[str]:
    settings, searched = ranking(state), [search for search in searches(state) if search.keys]
    yield f"Trials are judged by their {describe_objective(state.objective)}."
    if len(searched) <= _MOST_TOLD:
        yield from map(_on_search, searched)
    else:
        beaten = sum(search.start.is_tied is False for search in searched if search.start)
        yield f"{beaten} of the {len(searched)} searches clearly beat their starting settings."
    if len(settings) > 1:
        yield f"The best setting is {settings[0].title}. {_on_ties(settings, 'settings')}"
    if waiting := state.unstarted():
        yield f"{waiting} trials have not run. The same command runs them."


def _on_search(search: Search) -> str:
    best, start, cell = search.best, search.start, describe(search.best.conditions)
    opening = f"With {cell}, the" if cell else "The"
    text = f"{opening} best is {describe(best.first.params)}. {_on_ties(search.tried, 'trials')}"
    if LABEL_RATIO in search.keys:
        chosen = describe(search.chosen.first.params)
        return f"{text} Of those, {chosen} has the fewest labels, and is chosen."
    if start is best:
        return f"{text} Those are the starting settings, which the search did not beat."
    if start and (lead := best.lead_over(start)):
        outcome = "so the search beat them"
        if start.is_tied:
            outcome = f"which chance can give the best of {len(search.tried)}, so they stand"
        values = describe(start.first.params)
        text += f" It leads the starting settings ({values}) by {spread(lead)} points, {outcome}."
    return text


def _on_ties(ranked: list[Setting], kind: str) -> str:
    best, *others = ranked
    if not others:
        return "Nothing else was tried."
    if not best.by_problem:
        return "Whether it leads by chance is unknown, since an earlier release ran it."
    tied = f"{sum(other.is_tied is True for other in others)} of the {len(others)} other {kind}"
    return f"On {len(best.by_problem):,} problems, {tied} are tied with it."


def search_tables(state: SweepState) -> dict[str, Table]:
    """A row for the values of each trial, the best first. Figures are means over the seeds."""
    tables = {}
    for search in searches(state):
        if len(search.tried) > 1:
            header = ["trial", *(key.rpartition(".")[2] for key in search.keys)]
            header += ["objective (%)", "behind the best", "tied with it", *_METRICS]
            cell = describe(search.best.conditions)
            title = f"The search with {cell}" if cell else "The search"
            tables[title] = Table(header, [_row(setting, search) for setting in search.tried])
    return tables


def _row(setting: Setting, search: Search) -> list[str]:
    name = str(setting.first.number)
    if setting is search.start:
        name += " start"
    if setting is search.chosen:
        name += " chosen"
    behind = None if setting is search.best else search.best.lead_over(setting)
    row = [name, *map(describe_value, setting.first.params.values())]
    row += [percent(setting.score), spread(behind), TIED[setting.is_tied]]
    for metric, as_text in _METRICS.values():
        values = setting.by_repeat(metric).values()
        row.append(as_text(statistics.fmean(values)) if values else NOTHING)
    return row
