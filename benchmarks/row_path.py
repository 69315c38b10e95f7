"""The files that a CSV row passes on its way to the gradient, and the classes that hold it.

python benchmarks/row_path.py

It traces an inline run from its start to its first loss. A file counts if one of its functions
takes or returns one of usm's classes with the row in it. A file that only sees bytes or a bare
text does not.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import usm

MARK = "Zqxa"  # the name in every training problem, and in no other
ROOT = Path(usm.__file__).parent
DEEPEST, CALLS_LOOKED_AT = 7, 3


class ReachedLossError(BaseException):
    pass


def holds_row(value, holders, depth=0):
    """Add to `holders` each of usm's classes that the row is found in."""
    if isinstance(value, str | bytes):
        return MARK.lower() in str(value[:1000]).lower()
    is_ours = type(value).__module__.startswith("usm.")
    if isinstance(value, list | tuple | dict):
        parts = list(value.values() if isinstance(value, dict) else value)[:12]
    else:
        names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
        parts = [getattr(value, name, None) for name in names] if is_ours else []
    found = depth < DEEPEST and sum(holds_row(part, holders, depth + 1) for part in parts)
    if found and is_ours:
        holders[type(value).__name__] = None
    return bool(found)


def trace(settings, out):
    files, holders, calls = {}, {}, Counter()

    def look(frame, event, returned):
        code = frame.f_code
        if event not in ("call", "return") or not code.co_filename.startswith(str(ROOT)):
            return
        calls[code, event] += 1
        if calls[code, event] <= CALLS_LOOKED_AT and code.co_name != "<module>":
            arguments = [frame.f_locals.get(name) for name in code.co_varnames[: code.co_argcount]]
            holds_row([returned, *arguments], holding := {})
            if holding:
                holders.update(holding)
                files[Path(code.co_filename).relative_to(ROOT)] = None
        if event == "return" and code.co_qualname == "Loss.forward":
            raise ReachedLossError

    sys.setprofile(look)
    try:
        usm.run(settings, out=out)
    except ReachedLossError:
        return files, holders
    raise SystemExit("The run reached no loss.")


def show(files, holders):
    by_package = defaultdict(list)
    for file in files:
        by_package["/".join(file.parts[: 2 if file.parts[0] == "data" else 1])].append(file.stem)
    print(f"{len(files)} files")
    for package, names in by_package.items():
        print(f"  {package} ({len(names)}): {', '.join(names)}")
    print(f"{len(holders)} classes: {', '.join(holders)}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        settings = {"compute.backend": "inline", "rounds": 0, "data.generated": 0}
        settings["tracking.uri"] = f"sqlite:///{folder}/mlflow.db"
        for role, name in (("train", MARK), ("valid", "Bo")):
            rows = [f"{name} has {n} figs and eats 2. How many are left?,{n}-2" for n in (7, 8, 9)]
            settings[f"data.{role}"] = file = Path(folder, f"{role}.csv")
            file.write_text("\n".join(["text,equation", *rows]))
        show(*trace(settings, Path(folder, "run")))


if __name__ == "__main__":
    main()
