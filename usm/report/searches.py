"""What a sweep's ranking and its searches allow one to conclude, in sentences and a table."""

from collections.abc import Iterator

from usm.config.search_space import LABEL_RATIO
from usm.evaluation.ranking import Search, ranking, searches, tied_settings
from usm.evaluation.ties import difference, problem_count
from usm.report.summary import NOTHING, Table, percent, spread
from usm.storage.objectives import describe_objective
from usm.storage.sweep_state import SweepState, Trial, describe, describe_value

_MOST_TOLD = 6  # searches that get sentences of their own
TIED = {True: "yes", False: "no", None: "unknown"}


def conclusions(state: SweepState) -> Iterator[str]:
    settings, objective = ranking(state), describe_objective(state.objective)
    searched = [search for search in searches(state) if search.tried[0][0].params]
    yield f"Trials are judged by their {objective}."
    if len(searched) <= _MOST_TOLD:
        yield from (_on_search(search, state) for search in searched)
    else:
        beaten = sum(search.tied[search.start or 0] is False for search in searched)
        yield f"{beaten} of the {len(searched)} searches clearly beat their starting settings."
    if len(settings) > 1:
        count = problem_count(settings[0].trials.values(), state.objective)
        ties = _on_ties(tied_settings(settings, state), count, "settings")
        yield f"The best setting is {settings[0].title}. {ties}"
    if waiting := state.unstarted():
        yield f"{waiting} trials have not run. The same command runs them."


def cell_of(search: Search) -> str:
    conditions = search.tried[0][0].conditions
    return describe({name: label for name, label in conditions.items() if name != "seed"})


def _on_search(search: Search, state: SweepState) -> str:
    best, count = search.tried[0], problem_count(search.tried[0], state.objective)
    cell = cell_of(search)
    sentences = [f"{f'With {cell}, the' if cell else 'The'} best is {describe(best[0].params)}."]
    sentences.append(_on_ties(search.tied, count, "trials"))
    if LABEL_RATIO in best[0].params:
        chosen = describe(search.chosen[0].params)
        sentences.append(f"Of those, {chosen} has the fewest labels, and is chosen.")
    elif search.start == 0:
        sentences.append("Those are the starting settings, which the search did not beat.")
    elif search.start and (lead := difference(best, search.tried[search.start], state.objective)):
        start = describe(search.tried[search.start][0].params)
        outcome = "so the search beat them"
        if search.tied[search.start]:
            outcome = f"which chance can give the best of {len(search.tried)}, so they stand"
        sentences.append(
            f"It leads the starting settings ({start}) by {spread(lead)} points, {outcome}."
        )
    return " ".join(sentences)


def _on_ties(tied: list[bool | None], count: int, kind: str) -> str:
    if not count:
        return "Whether it leads by chance is unknown, since an earlier release ran it."
    others = f"{tied[1:].count(True)} of the {len(tied) - 1} other {kind}"
    return f"On {count:,} problems, {others} are tied with it."


def _search_table(search: Search, state: SweepState) -> Table:
    """A row for the values of each trial, the best first. Figures are means over the seeds."""
    metrics = {
        "selected": "selected_count",
        "correct (%)": "selected_precision",
        "test (%)": "test_answer_accuracy",
    }

    def mean(trials: list[Trial], metric: str) -> str:
        values = [value for trial in trials if (value := trial.metrics.get(metric)) is not None]
        if not values:
            return NOTHING
        value = sum(values) / len(values)
        return f"{value:,.0f}" if metric == "selected_count" else percent(value)

    rows = []
    for index, (seeds, tied) in enumerate(zip(search.tried, search.tied, strict=True)):
        name = str(seeds[0].number)
        if index == search.start:
            name += " start"
        if seeds is search.chosen:
            name += " chosen"
        behind = difference(search.tried[0], seeds, state.objective) if index else None
        rows.append(
            [
                name,
                *map(describe_value, seeds[0].params.values()),
                percent(sum(map(state.score, seeds)) / len(seeds)),
                spread(behind) if behind else NOTHING,
                TIED[tied],
                *(mean(seeds, metric) for metric in metrics.values()),
            ]
        )
    header = ["trial", *(key.rpartition(".")[2] for key in search.tried[0][0].params)]
    header += ["objective (%)", "behind the best", "tied with it"]
    return Table([*header, *metrics], rows)


def search_tables(state: SweepState) -> dict[str, Table]:
    tables = {}
    for search in (search for search in searches(state) if len(search.tried) > 1):
        cell = cell_of(search)
        tables[f"The search{f' with {cell}' if cell else ''}"] = _search_table(search, state)
    return tables
