"""The review and the server's page, in a real browser."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

import usm
from tests.processes import wait_until
from tests.served import ENGLISH, served
from tests.support import as_lines, generated, read_lines, usm_command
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
    assert browser.title.startswith("usm") and not browser.find_elements("tag name", "img")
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
        return sorted(visible(browser, ".mistakes td:first-child"))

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
    assert one(browser, "#shown").text == f"{len(listed())} of {len(wrong)} shown"
    Select(one(browser, "select")).select_by_index(0)

    table = "section.mistakes:nth-of-type(1)"
    for descending in (False, True):
        one(browser, f"{table} th button").click()
        numbers = list(map(int, visible(browser, f"{table} td:first-child")))
        assert len(numbers) > 2 and numbers == sorted(numbers, reverse=descending)
    assert_nothing_ran_or_failed(browser)


def test_a_typed_problem_gets_its_steps_and_confidence(browser):
    def ask(text, *keys):
        box = one(browser, "textarea")
        browser.execute_script("arguments[0].value = arguments[1]", box, text)
        box.send_keys(*keys) if keys else one(browser, "button").click()
        wait_until(lambda: visible(browser, "#asked") == [text])

    short, text, *_ = (row["text"] for row in read_lines(ENGLISH / "expected.jsonl"))
    huge = short.replace("4", "7" * 20)
    solution, beyond_a_float = usm.load(ENGLISH).solve_many([text, huge])
    assert beyond_a_float.answer != float(beyond_a_float.answer)
    with served(create_app(read_model(ENGLISH))) as client:
        browser.get(f"http://127.0.0.1:{client.port}/")
        ask(text)
        assert visible(browser, "#answer") == [f"{solution.equation} = {solution.answer}"]
        assert visible(browser, "#steps li") == solution.steps and len(solution.steps) > 1
        assert visible(browser, "#confidence") == [f"Confidence {int(100 * solution.confidence)}%"]
        ask(huge)
        assert one(browser, "#answer").text.endswith(f"= {beyond_a_float.answer}")
        ask(f"How many? {MARKUP}", Keys.CONTROL, Keys.ENTER)
        assert visible(browser, "#answer, #steps li, #confidence") == []
        assert "has a picture" in one(browser, "#reason").text
        assert_nothing_ran_or_failed(browser)
    ask(text)
    assert "did not reply" in one(browser, "#reason").text
    browser.get_log("browser")
