"""The review, the comparison and the server's page, in a real browser."""

import asyncio
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

import usm
from tests.processes import wait_until
from tests.served import ENGLISH, served
from tests.support import STORED, as_lines, generated, read_lines, usm_command
from usm.inference.model_files import read_model
from usm.serving.app import create_app

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

MARKUP = (
    "\"'></td></script><img src=x onerror=document.title=this><script>document.title=this</script>"
)


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in (
        *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"),
        *("disable-background-networking", "disable-component-update", "disable-dev-shm-usage"),
        *("no-proxy-server", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
        *["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "localhost,127.0.0.1")
        # With the driver named, Selenium's manager, which downloads and reports, never runs.
        with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
            yield browser


def one(browser, selector):
    return browser.find_element("css selector", selector)


def visible(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])]"
        ".filter(each => each.checkVisibility()).map(each => each.textContent)",
        selector,
    )


def assert_nothing_ran_or_failed(browser):
    assert "usm" in browser.title and not browser.find_elements("tag name", "img")
    assert browser.get_log("browser") == []  # a blocked script or fetch would be there


def test_the_review_is_searched_filtered_and_sorted(browser, tmp_path):
    rows = [
        row | {"id": place, "grade": 1 + 9 * (place % 2), MARKUP: MARKUP * (place % 3 == 0)}
        for place, row in enumerate(generated(60, seed=3))
    ]
    rows.append({"id": MARKUP, "text": MARKUP * 99, "equation": "1+1", "grade": 2})
    (file := tmp_path / "<img src=x>.jsonl").write_text(as_lines(rows))
    page, marked = tmp_path / "review.html", tmp_path / "marked.jsonl"
    assert usm_command("review", ENGLISH, file, "--out", page).code == 0
    usm_command("predict", ENGLISH, file, "--out", marked)
    wrong = [row for row in read_lines(marked) if not row["right"]]

    def listed():
        return sorted(visible(browser, ".listing td:first-child"))

    def ids(chosen):
        return sorted(str(row["id"]) for row in wrong if chosen(row))

    browser.get(page.as_uri())
    assert listed() == ids(lambda row: True) and MARKUP in listed()
    assert visible(browser, ".groups h2") == ["Accuracy by grade", f"Accuracy by {MARKUP}"]
    assert f"{100 - 100 * len(wrong) / 61:.1f}% of 61" in one(browser, "#lead").text
    assert one(browser, "polyline").size["width"] > 100

    word = wrong[0]["text"].split()[-2]
    one(browser, "#search").send_keys(word.upper())
    assert 0 < len(listed()) < len(wrong)
    assert listed() == ids(lambda row: word.lower() in row["text"].lower())
    one(browser, "#search").send_keys(Keys.BACKSPACE * len(word))
    Select(one(browser, "select")).select_by_visible_text("10")
    assert listed() == ids(lambda row: row["grade"] == 10) != []
    assert one(browser, "#shown").text == f"{len(listed())} of {len(wrong)} found"
    assert sum(map(int, visible(browser, "#causes td:nth-child(2)"))) == len(listed())
    assert sum(map(int, visible(browser, "h3 .count"))) == len(listed())
    Select(one(browser, "select")).select_by_index(0)

    phrase = " ".join(wrong[0]["text"].split()[-4:-1])
    one(browser, "#search").send_keys(" ".join(reversed(phrase.split())))
    assert listed() == []
    one(browser, "#search").clear()
    one(browser, "#search").send_keys(phrase)
    browser.get("about:blank")
    browser.back()
    assert one(browser, "#search").get_property("value") == phrase
    wait_until(lambda: listed() == ids(lambda row: phrase.lower() in row["text"].lower()) != [])
    one(browser, "#search").send_keys(Keys.BACKSPACE * len(phrase))

    table = "section.listing:nth-of-type(1)"
    for descending in (False, True):
        one(browser, f"{table} th button").click()
        numbers = list(map(int, visible(browser, f"{table} td:first-child")))
        assert len(numbers) > 2 and numbers == sorted(numbers, reverse=descending)
    assert_nothing_ran_or_failed(browser)


def fits_a_phone(browser):
    size = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    width = browser.execute_script("return document.documentElement.scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    return width <= 360


def test_a_long_review_counts_and_finds_every_mistake(browser, tmp_path):
    text = "Quarks zoom {} parsecs beyond nebula {}, whereupon quasars collide. How far is it?"
    rows = [
        {"id": at, "text": text.format(at, "x" * (at % 40 + 1)), "answer": -1} for at in range(1100)
    ]
    (file := tmp_path / "bank.jsonl").write_text(as_lines(rows))
    shutil.copytree(ENGLISH, model := tmp_path / "tuesday" / "model")
    assert usm_command("review", model, file, "--out", tmp_path / "page.html").code == 0
    browser.get((tmp_path / "page.html").as_uri())
    assert browser.title.startswith("tuesday on bank.jsonl")
    assert visible(browser, "h3 .count") == ["1,100"] and fits_a_phone(browser)
    assert visible(browser, "#coverage td:nth-child(2)") == ["not reached"] * 5
    assert len(visible(browser, ".listing tbody tr")) == 500
    one(browser, ".more").click()
    assert len(visible(browser, ".listing tbody tr")) == 1000
    one(browser, "#search").send_keys('"parsecs" "zoom 109"')
    assert visible(browser, "h3 .count") == ["11"] and visible(browser, ".more") == []
    assert_nothing_ran_or_failed(browser)


def test_the_comparison_lists_what_changed_and_warns_of_unfamiliar_problems(browser, tmp_path):
    rows = [
        row
        | {
            "id": at,
            "text": f"Verily, o {MARKUP[:9]} sage, hark ye well now! {row['text']}",
            "grade": at % 2,
        }
        for at, row in enumerate(generated(80, seed=3))
    ]
    (file := tmp_path / "bank.jsonl").write_text(as_lines(rows))
    new, page = STORED / "format-3" / "english", tmp_path / "page.html"
    found = usm_command("compare", ENGLISH, new, file, "--json", "--out", page).json()
    browser.get(page.as_uri())
    assert browser.title.startswith("format-3/english against format-2/english")
    for name in ("fixed", "broken"):
        assert sorted(visible(browser, f"#{name} td:first-child")) == sorted(found[f"{name}_ids"])
    Select(one(browser, "select")).select_by_visible_text("1")
    changed = found["by"]["grade"]["1"]["fixed"] + found["by"]["grade"]["1"]["broken"]
    assert len(visible(browser, ".listing tbody tr")) == changed > 0
    assert any("New model: Most of these problems" in it for it in visible(browser, ".warning"))
    assert fits_a_phone(browser)
    assert_nothing_ran_or_failed(browser)


def ask(browser, text, *keys):
    box = one(browser, "textarea")
    browser.execute_script("arguments[0].value = arguments[1]", box, text)
    box.send_keys(*keys) if keys else one(browser, "button").click()
    wait_until(lambda: visible(browser, "#answer, #reason"))


def test_a_typed_problem_is_shown_as_read_and_answered_as_by_usm_solve(browser):
    short, text, *_ = (row["text"] for row in read_lines(ENGLISH / "expected.jsonl"))
    thirds = "Bo shares 10 plums equally among three friends. How many plums does each friend get?"
    with served(create_app(read_model(ENGLISH))) as client:
        browser.get(f"http://127.0.0.1:{client.port}/")
        assert "in English" in one(browser, "label").text
        for each in (text, short.replace("4", "7" * 20), f"1. <p><b>{thirds}</b></p>"):
            ask(browser, each)
            answer, confidence, *steps = visible(browser, "#answer, #confidence, #steps li")
            printed = usm_command("solve", ENGLISH, each).out.splitlines()
            assert printed == [f"{answer}  ({confidence})", *(f"  {step}" for step in steps)]
            is_doubted = usm.load(ENGLISH).solve(each).confidence < 0.8
            assert bool(visible(browser, "#doubt")) == is_doubted
        assert (visible(browser, "#read"), visible(browser, "mark")) == ([thirds], ["10", "three"])

        ask(browser, comma := thirds.replace("10", "2,5") + " And so on." * 300)
        reason = one(browser, "#reason")
        assert "tick “Decimal comma”" in reason.text and "--" not in reason.text
        bottom = "return innerHeight - arguments[0].getBoundingClientRect().bottom"
        assert browser.execute_script(bottom, reason) >= -1
        one(browser, "#comma").click()
        ask(browser, comma)
        assert visible(browser, "mark")[0] == "2.5" and fits_a_phone(browser)

        ask(browser, f"How many? {MARKUP}", Keys.CONTROL, Keys.ENTER)
        assert visible(browser, "#answer, #steps li, #confidence") == []
        assert "has a picture" in one(browser, "#reason").text
        assert_nothing_ran_or_failed(browser)
    ask(browser, text)
    assert "did not reply" in one(browser, "#reason").text
    browser.get_log("browser")


def test_no_answer_stands_under_a_new_problem_while_the_server_is_frozen(browser):
    app, delays = create_app(read_model(ENGLISH)), [0, 0]

    async def slow(scope, receive, send):
        if scope["type"] == "http":
            await asyncio.sleep(delays.pop() if delays else 4)
        await app(scope, receive, send)

    with served(slow) as client:
        browser.get(f"http://127.0.0.1:{client.port}/")
        ask(browser, "Bo has 9 plums and sells 6. How many plums does Bo have now?")
        one(browser, "textarea").send_keys(" Really?")
        assert visible(browser, "#result p") == []
        browser.execute_script("document.forms[0].dataset.seconds = 2")
        waiting = (
            "document.forms[0].requestSubmit(); return document.getElementById('result').innerText"
        )
        assert browser.execute_script(waiting).strip() == "Solving…"
        wait_until(lambda: visible(browser, "#reason"))
        assert visible(browser, "#result p") == [
            "No answer: the server did not reply within 2 seconds; try again."
        ]
    browser.get_log("browser")
