"""Checks usm's corpus of stories.

python benchmarks/corpus.py twins DATA [--remove]
python benchmarks/corpus.py doubts LANGUAGE OUT

`twins` counts the questions that are twins of a public test problem in the folder DATA. It shows
no text of those. `doubts` trains a small model on each half of the stories, and has it answer the
other half. It writes the questions whose label it is sure is wrong, and a random sample, to
OUT/blind.jsonl without their labels, to be solved again.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

import usm
from usm.data.corpora.story_corpus import FOLDER, probe_questions, questions
from usm.data.rows.dataset import read_dataset
from usm.data.rows.writing import write_table
from usm.data.text.problem import Problem, is_quantity
from usm.equations.solving import answer_of
from usm.experiment.starter import starter_settings
from usm.storage.location import Location
from usm.storage.output import Output

TEST_FILES = {
    "en": {
        "MAWPS": "mawps/fold*/dev.csv",
        "MAWPS, single equations": "mawps-single/testset.json",
        "SVAMP": "svamp/SVAMP.json",
        "ASDiv": "asdiv/ASDiv.xml",
        "GSM8K": "gsm8k/test.jsonl",
        "DRAW-1K": "draw1k/testset.json",
        "DRAW-1K, validation": "draw1k/validset.json",
    },
    "zh": {
        "Math23K": "math23k/test.jsonl",
        "Math23K, validation": "math23k/valid.jsonl",
        "HMWP": "hmwp/testset.json",
        "HMWP, validation": "hmwp/validset.json",
    },
}
SMALL = ["solver.hidden_size=128", "solver.attention_layers=1", "training.epochs=4"]
SURE, SAMPLE = 0.9, 200


def triples(problem):
    words = ["0" if is_quantity(word) else word for word in problem.words if word.isalnum()]
    return set(zip(words, words[1:], words[2:], strict=False))


def twins(data, remove):
    """A question is a twin if it has over half of a test problem's word triples."""
    for language, files in TEST_FILES.items():
        corpus, found = [*questions(language), *probe_questions(language)], set()
        vectorizer = CountVectorizer(analyzer=triples, dtype=np.int16)
        ours = vectorizer.fit_transform(Problem.from_plain(it.text) for it in corpus).T.tocsr()
        for name, pattern in files.items():
            rows = (row for file in sorted(data.glob(pattern)) for row in read_dataset(file))
            problems = [row.problem for row in rows if row.problem]
            matches = [
                np.flatnonzero(2 * (row @ ours).toarray()[0] > len(triples(problem)))
                for row, problem in zip(vectorizer.transform(problems), problems, strict=True)
            ]
            places = set(np.concatenate(matches))
            found |= {corpus[place].id for place in places}
            with_twin = sum(len(match) > 0 for match in matches)
            print(f"{name}: {with_twin} of {len(problems)} problems have {len(places)} twins")
        print(f"{len(found)} of {len(corpus)} questions in {language!r} are twins")
        if remove:
            remove_questions(language, found)


def remove_questions(language, ids):
    """A story goes with its last question."""
    numbers = defaultdict(set)
    for name, number in (id.split(":") for id in ids):
        numbers[name].add(int(number))
    for name, removed in numbers.items():
        (file,) = FOLDER.glob(f"**/{language}/{name}.txt")
        lines = enumerate(file.read_text(encoding="utf-8").splitlines(), start=1)
        kept = [line for number, line in lines if line and number not in removed]
        pairs = zip(kept, [*kept[1:], "S:"], strict=True)
        asked = (line for line, after in pairs if not line[:2] == after[:2] == "S:")
        file.write_text("".join(f"{line}\n" for line in asked), encoding="utf-8")


def doubts(language, out):
    corpus, doubted = questions(language), []
    for half in (0, 1):
        run, file = out / f"half{half}", out / f"half{half}.jsonl"
        if not (run / "model").exists():
            learned = [it._asdict() for it in corpus if it.story % 2 == half]
            write_table(Location.of(file), learned)
            settings = [*SMALL, f"data.train={file}", "data.valid_share=0.05"]
            usm.run(starter_settings(language, settings, Output.folder(out, "starter")), out=run)
        unseen = [question for question in corpus if question.story % 2 != half]
        solutions = usm.load(run).solve_many([question.text for question in unseen])
        for question, solution in zip(unseen, solutions, strict=True):
            example = question.example()
            label = answer_of(example.equation, example.problem.values)
            if (solution.confidence or 0) >= SURE and not solution.gives(label):
                doubted.append(question)
    groups = {"doubted": doubted, "sample": random.Random(0).sample(corpus, SAMPLE)}
    rows = [{"id": it.id, "text": it.text, "why": why} for why in groups for it in groups[why]]
    write_table(Location.of(out / "blind.jsonl"), rows)
    print(f"{len(doubted)} of {len(corpus)} labels are doubted")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("twins")
    command.add_argument("data", type=Path)
    command.add_argument("--remove", action="store_true")
    command.set_defaults(work=twins)
    command = commands.add_parser("doubts")
    command.add_argument("language", choices=TEST_FILES)
    command.add_argument("out", type=Path)
    command.set_defaults(work=doubts)
    options = vars(parser.parse_args())
    options.pop("work")(**options)


if __name__ == "__main__":
    main()
