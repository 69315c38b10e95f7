"""The reports and the server's page, in a real browser and behind a real proxy."""

import asyncio
import csv
import os
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

import usm
from tests.processes import free_port, wait_until
from tests.served import ENGLISH, served
from tests.support import LEARNING, STORED, as_lines, generated, read_lines, usm_command
from usm.data.rows.dataset import read_dataset
from usm.data.rows.writing import write_table
from usm.inference.model_files import read_model
from usm.serving.app import create_app
from usm.storage.location import Location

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


@contextmanager
def screen(browser, width):
    size = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    try:
        yield
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def fits_a_phone(browser):
    with screen(browser, 360):
        return browser.execute_script("return document.documentElement.scrollWidth") <= 360


def cut_off_on_a_wide_screen(browser):
    with screen(browser, 1920):
        return browser.execute_script(
            "return [...document.querySelectorAll('html, .scroll')]"
            ".filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"
        )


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
    assert browser.title.startswith("From format-2/english to format-3/english")
    assert visible(browser, "#models b") == ["format-2/english", "format-3/english"]
    with screen(browser, 1920):
        assert one(browser, "#filters").location["y"] < 900
    for name in ("fixed", "broken"):
        assert sorted(visible(browser, f"#{name} td:first-child")) == sorted(found[f"{name}_ids"])
    Select(one(browser, "select")).select_by_visible_text("1")
    changed = found["by"]["grade"]["1"]["fixed"] + found["by"]["grade"]["1"]["broken"]
    assert len(visible(browser, ".listing tbody tr")) == changed > 0
    assert any("New model: Most of these problems" in it for it in visible(browser, ".warning"))
    assert fits_a_phone(browser)
    assert_nothing_ran_or_failed(browser)


def test_two_trained_runs_get_a_verdict_in_words(browser, tiny, tmp_path):
    keys = [
        {"text": row.text, "answer": int(row.answer)}
        for row in read_dataset(tiny["data.train"])
        if row.answer.denominator == 1
    ]
    (bank := tmp_path / "bank.jsonl").write_text(as_lines(keys))
    common = tiny | LEARNING | {"rounds": 0, "data.label_ratio": 1}
    old, new = tmp_path / "monday" / "run", tmp_path / "tuesday" / "run"
    brief = {"data.train": bank, "training.epochs": 1, "training.learning_rate": 1e-5}
    usm.run(common | brief, out=old)
    usm.run(common | {"training.epochs": 4}, out=new)
    found = usm_command("compare", old, new, tiny["data.test"], "--json").json()
    assert found["verdict"] == "better"
    for runs in ((old, new), (new, old)):
        assert usm_command("report", *runs, "--out", tmp_path / "page.html").code == 0
        browser.get((tmp_path / "page.html").as_uri())
        text = one(browser, "body").text
        assert "tuesday/run is better than monday/run." in text and "`" not in text
        assert f"{found['fixed']} of them, and monday/run alone solves {found['broken']}." in text
    assert re.search(r"tuesday/run learned from \d+ equations. monday/run .* \d+ answer keys", text)
    assert visible(browser, "code")[0].startswith("usm compare") and fits_a_phone(browser)
    assert not cut_off_on_a_wide_screen(browser)
    one(browser, "td a").click()
    assert browser.current_url == (new / "report.html").as_uri()
    assert not re.search(r"`|\b1 \w*(problem|row|key)s", one(browser, "body").text)


def test_the_review_shows_every_label_and_names_the_columns_that_it_leaves_out(browser, tmp_path):
    columns = {f"a rather long column name {at}": "Operations_and_Algebra_" * 2 for at in range(7)}
    rows = [
        row | {"school": at % 25} | {name: value + str(at % 2) for name, value in columns.items()}
        for at, row in enumerate(generated(60, seed=3))
    ]
    labels = {
        "Bo has 9 figs and Al has 6. Who has more?": "Bo",
        "Bo shares 50 figs among 8 boys. How many does each get, and how many are left?": "6 r 2",
        "Bo has 10 figs and 24 pears. What is the ratio of figs to pears?": "5:12",
    }
    rows += [{"text": text, "answer": answer} for text, answer in labels.items()]
    (file := tmp_path / "bank.jsonl").write_text(as_lines(rows))
    assert usm_command("review", ENGLISH, file, "--out", tmp_path / "page.html").code == 0
    browser.get((tmp_path / "page.html").as_uri())
    assert {"'Bo'", "6 r 2", "5:12"} <= set(visible(browser, "[data-name=label] b"))
    assert visible(browser, ".note code") == ["--by school"]
    assert "`" not in one(browser, "body").text and not cut_off_on_a_wide_screen(browser)


PLUMS = "Lena has 41 plums. She sells 6 plums. How many plums does Lena have now?"
PENS = "A box holds 12 pens. How many pens are in 3 boxes?"
WORKSHEET = f"""Week 4 homework
1. {PENS}
2. {PLUMS}
3. Bo has 9 figs and Al has 6. Who has more?
4. @Bo <script> & {PLUMS.replace("41", "50")}
5. What is 45 + 38?
A) 73
B) 83

Answers
1. 36 pens
2. 47
5. B"""
NGINX = """daemon off; master_process off; pid pid; events {}
http {
  access_log off; client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
  server {
    listen 127.0.0.1:PORT;
    location /maths/ { proxy_pass http://127.0.0.1:USM/; client_max_body_size 20k; }
    location = /sums { proxy_pass http://127.0.0.1:USM/; }
    location /sums/ { proxy_pass http://127.0.0.1:USM/; }
    location ~ ^/(quota|login|down)/$ { rewrite .* / break; proxy_pass http://127.0.0.1:USM; }
    location = /quota/worksheet { return 429 '{"error": {"message": "Slow down."}}'; }
    location = /login/worksheet { return 200 '<html>Sign in</html>'; }
    location = /down/worksheet { return 502; }
  }
}"""


@pytest.fixture(scope="module")
def starter():
    with served(create_app(read_model("starter"))) as client:
        yield client


@pytest.fixture(scope="module")
def proxy(starter, tmp_path_factory):
    """The address of nginx, which has the server under several prefixes."""
    if not (nginx := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        pytest.skip("nginx is not installed")
    port, folder = free_port(), tmp_path_factory.mktemp("nginx")
    (folder / "conf").write_text(NGINX.replace("PORT", str(port)).replace("USM", str(starter.port)))
    with subprocess.Popen([nginx, "-p", folder, "-c", "conf", "-e", "stderr"]) as process:
        try:
            wait_until((folder / "pid").exists)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def open_page(browser, address):
    browser.get(address)
    browser.execute_script("sessionStorage.clear()")
    browser.refresh()
    browser.get_log("browser")


def ask(browser, text, *keys):
    box = one(browser, "textarea")
    typed = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
    browser.execute_script(typed, box, text)
    box.send_keys(*keys) if keys else one(browser, "#solve").click()
    wait_until(one(browser, "#solve").is_enabled)


def newest(browser, selector):
    return visible(browser, f".sheet:first-child {selector}")


def test_a_typed_problem_is_shown_as_read_and_answered_as_by_usm_solve(browser):
    short, text, *_ = (row["text"] for row in read_lines(ENGLISH / "expected.jsonl"))
    thirds = "Bo shares 10 plums equally among three friends. How many plums does each friend get?"
    with served(create_app(read_model(ENGLISH))) as client:
        open_page(browser, f"http://127.0.0.1:{client.port}/")
        browser.execute_script("delete AbortSignal.any; delete AbortSignal.timeout")
        assert "in English" in one(browser, "label").text
        for each in (text, short.replace("4", "7" * 20), f"1. <p><b>{thirds}</b></p>"):
            ask(browser, each)
            (answer,), (confidence,) = newest(browser, ".working"), newest(browser, ".confidence")
            steps = [f"  {step}" for step in newest(browser, ".step")]
            printed = usm_command("solve", ENGLISH, each).out.splitlines()
            assert printed == [f"{answer}  ({confidence})", *steps]
            is_doubted = usm.load(ENGLISH).solve(each).confidence < 0.8
            assert bool(newest(browser, ".doubt")) == is_doubted
        assert (newest(browser, ".read"), newest(browser, "mark")) == ([thirds], ["10", "three"])

        ask(browser, comma := thirds.replace("10", "2,5") + " And so on." * 300)
        (reason,) = newest(browser, ".doubt")
        assert "tick “Decimal comma”" in reason and "--" not in reason
        one(browser, "#comma").click()
        ask(browser, comma)
        assert newest(browser, "mark")[0] == "2.5" and fits_a_phone(browser)

        ask(browser, f"How many? {MARKUP}", Keys.CONTROL, Keys.ENTER)
        assert newest(browser, ".answer") == [] and "picture" in newest(browser, ".doubt")[0]
        assert len(visible(browser, ".sheet")) == 6
        assert_nothing_ran_or_failed(browser)
    ask(browser, text)
    assert "did not reply" in one(browser, "#status").text
    browser.get_log("browser")


def test_a_worksheet_is_checked_copied_downloaded_and_printed(browser, proxy, tmp_path):
    open_page(browser, f"{proxy}/maths")
    ask(browser, "What is 1 + 1?")
    ask(browser, WORKSHEET)
    assert newest(browser, "h2") == ["5 problems, 3 keys"]
    assert newest(browser, "q") == ["Week 4 homework"]
    assert newest(browser, ".number")[:2] == ["2", "3"]
    assert "The key 47" in newest(browser, ".doubt")[0] and "41 + 6" in newest(browser, ".doubt")[0]
    one(browser, ".summary input").click()
    assert newest(browser, ".number") == list("12345")
    assert newest(browser, ".key") == ["key 36 pens: agrees", "key 47: differs", "key B: agrees"]
    assert newest(browser, ".chosen") == ["B) 83"] and fits_a_phone(browser)

    one(browser, "[data-do=copy]").click()
    (box := one(browser, "textarea")).clear()
    box.send_keys(Keys.CONTROL, "v")
    assert box.get_property("value").startswith(f"1. {PENS}\n")
    assert f"2. {PLUMS}\n41 - 6 = 35\nThe key 47" in box.get_property("value")

    place = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", place)
    one(browser, "[data-do=download]").click()
    wait_until((file := tmp_path / "answers.csv").exists)
    rows = list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))
    assert [(row["answer"], row["key"]) for row in rows[:3]] == [
        ("36", "36 pens"),
        ("35", "47"),
        ("", ""),
    ]
    assert rows[3]["text"].startswith("'@Bo")

    browser.execute_script("window.print = () => {}")  # its dialog would wait for a person
    one(browser, "[data-do=print]").click()
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    printed = visible(browser, "h2, button, textarea, input")
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert printed == ["5 problems, 3 keys"]

    write_table(Location.of(book := tmp_path / "week 5.xlsx"), [{"question": PLUMS, "answer": 35}])
    one(browser, "#file").send_keys(str(book))
    wait_until(lambda: newest(browser, "h2") == ["week 5.xlsx: 1 problem, 1 key"])
    one(browser, "[data-do=remove]").click()
    browser.refresh()
    assert visible(browser, "h2") == ["5 problems, 3 keys", "1 problem"]
    assert_nothing_ran_or_failed(browser)


def test_ten_pasted_problems_get_ten_answers_under_a_prefix_without_a_slash(browser, proxy):
    open_page(browser, f"{proxy}/sums")
    ask(browser, " ".join(PLUMS.replace("41", str(count)) for count in range(20, 30)))
    assert newest(browser, ".answer") == [str(count) for count in range(14, 24)]
    assert one(browser, "#openapi").get_property("href") == f"{proxy}/sums/openapi.json"


def test_on_a_phone_the_box_shows_the_whole_problem(browser, starter):
    with screen(browser, 360):
        open_page(browser, f"http://127.0.0.1:{starter.port}/")
        (box := one(browser, "textarea")).send_keys(PLUMS * 3)
        assert box.get_property("scrollHeight") <= box.get_property("clientHeight")


@pytest.mark.parametrize(
    ("prefix", "text", "message"),
    [
        ("quota", PLUMS, "The request was refused (status 429): Slow down."),
        ("login", PLUMS, "Something other than usm replied."),
        ("down", PLUMS, "The server is not available (status 502): Bad Gateway"),
        ("maths", "plums " * 4000, "That is too long for the server."),
        ("maths", " ", "The text is empty."),
    ],
    ids=["JSON", "a sign-in page", "HTML", "too long", "usm's own"],
)
def test_a_refusal_is_shown_whoever_made_it(browser, proxy, prefix, text, message):
    open_page(browser, f"{proxy}/{prefix}/")
    ask(browser, text)
    assert one(browser, "#status").text.startswith(message)
    browser.get_log("browser")


def test_a_frozen_server_is_given_up_on_and_earlier_answers_stay(browser):
    app, is_frozen = create_app(read_model(ENGLISH)), threading.Event()

    async def slow(scope, receive, send):
        while is_frozen.is_set():
            await asyncio.sleep(0.05)
        await app(scope, receive, send)

    with served(slow) as client:
        open_page(browser, f"http://127.0.0.1:{client.port}/")
        ask(browser, PLUMS)
        is_frozen.set()
        browser.execute_script("document.forms[0].dataset.seconds = 0.5")
        ask(browser, PENS)
        is_frozen.clear()
    assert visible(browser, "#status") == [
        "The server did not reply within 0.5 seconds. Try again."
    ]
    assert visible(browser, ".read") == [PLUMS]
    browser.get_log("browser")
