"""Progress and tables, as a log gets them."""

from types import SimpleNamespace

from rich.console import Console

from usm.cli import console


def test_the_time_left_follows_the_whole_task_though_trials_end_in_pairs(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr("usm.observer.time", SimpleNamespace(monotonic=lambda: now))
    with console.ConsoleObserver().task("trials", 10) as advance:
        for done, seconds in enumerate([0, 590, 600, 1190, 1200, 1800]):
            now = seconds
            advance(done)
    assert "trials: 5 of 10, about 0:30:00 left" in capsys.readouterr().err


def test_a_terminal_gets_a_bar(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(console, "messages", Console(stderr=True, force_terminal=True))
    with console.ConsoleObserver().task("trials", 10) as advance:
        advance(1)
        advance(5)
    shown = capsys.readouterr().err
    assert "50%" in shown and "about 0:00:00 left" in shown


def test_a_wide_table_keeps_its_words_whole(capsys):
    console.print_table(["validation difference"] * 8, [["preset=default"] * 8])
    words = capsys.readouterr().out.split()
    assert [words.count(each) for each in ("validation", "difference", "preset=default")] == [8] * 3


def test_a_row_may_be_shorter_than_the_header(capsys):
    console.print_table(["trial", "error"], [["first"]])
    assert "first" in capsys.readouterr().out
