"""Rebuilds the tables and plots of docs/paper.md from `trials.csv`, and lists the cells to run.

python -m benchmarks.paper.page [OUT]

The trials that a job has finished in OUT are first added to `trials.csv`.
"""

import argparse
import re
import statistics
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path

import matplotlib

from benchmarks.paper.cells import BASELINES, CORRECTED, PARTS, PRINTED, SOLVERS, planned
from benchmarks.paper.claims import by_cell, claims, difference, matching
from benchmarks.paper.trials import add_trials, lead, read_trials, still_to_run
from usm.report.drawing import Plot, as_svg
from usm.report.published import published

PAGE = Path(__file__).parents[2] / "docs" / "paper.md"
RATIOS = (0.25, 0.5, 0.75, 1.0)
METHODS = (*SOLVERS, "GTS-USM", "DNS-USM")
RECIPES = ("USM", "CSM", "RSM", "USM-w/o-QG", "USM-w/o-GC")
MEASURES = {PRINTED: "printed", CORRECTED: "corrected"}
NOT_RUN = "not run"


def table(header, rows):
    if not rows:
        return "Not run."
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def percent(share):
    return "" if share is None else f"{100 * share:.1f}"


def signed(interval):
    return f"{100 * interval.mean:+.1f} ± {percent(interval.margin)}"


def gain(trials, cells, other):
    found = difference(trials, cells, other)
    return signed(found.interval) if found else ""


def mean(trials, cells, column):
    values = [float(trials[cell][column]) for cell in cells if trials[cell][column]]
    return statistics.fmean(values) if values else None


def runs_of(trials, data, method, ratio):
    """Return a method's cells, and its model in them. A supervised row is USM's teacher."""
    cells = matching(trials, data=data, method=method, ratio=ratio)
    model = "final" if method not in SOLVERS else "teacher"
    cells = cells or matching(trials, data=data, method=f"{method}-USM", ratio=ratio)
    return [cell for cell in cells if cell.measure != CORRECTED], model


def main_table(trials, data):
    """Table 1 or 2. The cells that have no run are named below it."""
    rows, missing = [], {}
    for method, ratio in product(METHODS, RATIOS):
        cells, model = runs_of(trials, data, method, ratio)
        if not (paper := published(data, method, ratio)):
            continue
        if not cells:
            missing.setdefault(method, []).append(f"{ratio:.0%}")
            continue
        row = [method, f"{100 * ratio:.0f}", len(cells)]
        for kind, theirs in zip(("equation", "answer"), paper, strict=True):
            row += [percent(mean(trials, cells, f"{model}_{kind}")), percent(theirs)]
        students = cells if model == "final" else []
        rows.append([*row, gain(trials, students, "teacher"), gain(trials, students, "control")])
    header = ["Method", "Labels (%)", "Runs", "Equation", "Published", "Answer", "Published"]
    absent = [f"{method} at {', '.join(ratios)}" for method, ratios in missing.items()]
    note = f"Not run: {'; '.join([*absent, 'BERT and BERT-USM'])}."
    return (
        f"{table([*header, 'Over its teacher', 'Over its control'], rows)}\n\n{note}"
        if rows
        else "Not run."
    )


def baselines(trials):
    rows = []
    for loss, name in BASELINES.items():
        if cells := matching(trials, recipe=loss):
            gains = [gain(trials, cells, other) for other in ("teacher", "control", "USM")]
            rows.append([name, percent(mean(trials, cells, "final_answer")), *gains])
    return table(["GTS at 25%", "Answer", "Over its teacher", "Over its control", "Over USM"], rows)


def ablations(trials):
    rows = []
    for solver, ratio, measure, recipe in product(("GTS", "DNS"), RATIOS[:2], MEASURES, RECIPES):
        method = f"{solver}-{recipe}"
        cells = matching(trials, data="Math23K", method=method, ratio=ratio, measure=measure)
        if cells:
            average = partial(mean, trials, cells)
            row = [method, f"{100 * ratio:.0f}", MEASURES[measure], len(cells)]
            row += [f"{average('selected'):,.0f}", percent(average("pseudo_label_accuracy"))]
            row += [
                percent(average("final_answer")),
                percent(published("Math23K", method, ratio)[1]),
            ]
            over_usm = gain(trials, cells, "USM") if recipe != "USM" else ""
            rows.append([*row, over_usm, gain(trials, cells, "control")])
    header = ["Method", "Labels (%)", "Eq. 3", "Runs", "Selected", "Right among those (%)"]
    return table([*header, "Answer", "Published", "Over USM", "Over its control"], rows)


def verdicts(trials):
    if not trials:
        return "No cell has been run yet."
    rows = []
    for claim, measure, found in claims(trials):
        figures = ["", "", "", NOT_RUN]
        if found:
            paper = "" if found.published is None else f"{100 * found.published:+.1f}"
            figures = [paper, signed(found.interval), found.interval.size, found.verdict]
        rows.append([claim, MEASURES[measure], *figures])
    return table(["Claim", "Eq. 3", "Published", "Measured", "Runs", "Verdict"], rows)


def search(rows):
    tried = [row for row in rows if row["search"]]
    if not tried:
        return "Not run."
    start, chosen = (
        next(row for row in tried if role in row["search"]) for role in ("start", "chosen")
    )
    shown = {
        "the starting settings": start,
        "the search's choice": chosen,
        f"the best of {len(tried)} on validation data": max(
            tried, key=lambda row: float(row["valid"])
        ),
    }
    lines = [
        [name, row["beta_scale"], row["alpha"], f"{100 * float(row['ratio']):.0f}"]
        + [percent(float(row[column])) for column in ("valid", "final_answer")]
        + ["" if row is start else signed(lead(row, start))]
        for name, row in shown.items()
    ]
    header = [
        "Trial",
        "Beta's scale",
        "Alpha",
        "Labels (%)",
        "Validation",
        "Test",
        "Over the start",
    ]
    return table(header, lines)


def progress(rows):
    missing = Counter(cell.part for cell in still_to_run(rows))
    counts = Counter(cell.part for cell in planned())
    counts["search"], missing["search"] = 1, int(not any(row["search"] for row in rows))
    lines = [[f"`{part}`", PARTS[part], counts[part], missing[part]] for part in PARTS]
    return table(["Part", "What it holds", "Cells", "Still to run"], lines)


def draw_ratios(trials, data, axes):
    for method in METHODS:
        points = []
        for ratio in RATIOS:
            cells, model = runs_of(trials, data, method, ratio)
            if cells:
                ours = mean(trials, cells, f"{model}_answer")
                points.append(
                    [100 * share for share in (ratio, ours, published(data, method, ratio)[1])]
                )
        if points:
            labels, ours, theirs = zip(*points, strict=True)
            (line,) = axes.plot(labels, ours, "o-", label=method)
            axes.plot(labels, theirs, "x:", color=line.get_color())
    axes.set(xlabel="share of labels (%); crosses are published", ylabel="answer accuracy (%)")
    axes.set_xticks([100 * ratio for ratio in RATIOS])


def plots(trials):
    """Return the plots by their blocks' names. One label ratio would make no line."""
    found = {}
    for data in ("Math23K", "MAWPS"):
        if len({cell.ratio for cell in matching(trials, data=data)}) > 1:
            title = f"Answer accuracy on {data} against the share of labels"
            found[data] = Plot(title, partial(draw_ratios, trials, data))
    return found


def rebuilt(text, rows):
    """Replace what stands between each `<!-- NAME -->` and the next `<!-- end -->`."""
    trials = by_cell(rows)
    blocks = {data: main_table(trials, data) for data in ("Math23K", "MAWPS")}
    for data, plot in plots(trials).items():
        blocks[data] += f"\n\n![{plot.title}]({plot_file(data).name})"
    blocks |= {"claims": verdicts(trials), "ablations": ablations(trials)}
    blocks |= {"baselines": baselines(trials), "search": search(rows), "progress": progress(rows)}
    return re.sub(
        r"<!-- (\w+) -->\n.*?<!-- end -->",
        lambda block: f"<!-- {block[1]} -->\n\n{blocks[block[1]]}\n\n<!-- end -->",
        text,
        flags=re.DOTALL,
    )


def plot_file(data):
    return PAGE.with_name(f"paper_{data.lower()}.svg")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", nargs="?", type=Path, help="the folder of jobs/paper_small.sh")
    if out := parser.parse_args().out:
        if not out.is_dir():
            parser.error(f"{out} is no folder")
        add_trials(out)
    rows = read_trials()
    PAGE.write_text(rebuilt(PAGE.read_text(), rows))
    with matplotlib.rc_context({"svg.hashsalt": "paper"}):  # or each rebuild would change the file
        for data, plot in plots(by_cell(rows)).items():
            plot_file(data).write_bytes(as_svg(plot))
    for cell in still_to_run(rows):
        print(f"{cell.part}: {cell}")
    if not any(row["search"] for row in rows):
        print("search: all trials")


if __name__ == "__main__":
    main()
