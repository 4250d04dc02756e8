"""The console and the report in Chromium."""

import functools
import http.server
import os
import re
import signal
import subprocess
import threading
from contextlib import contextmanager

import pandas as pd
import pytest
import requests
from playwright.sync_api import expect, sync_playwright
from servers import APPLICANT, LOANS, Logitd, eventually, free_port, program, started_together

ADMIN, READ, SCORE = (f"{role}-key-of-sixteen-letters" for role in ("admin", "read", "score"))
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MARKUP = "性别<script>document.title='run'</script>"
PHONE = {"width": 375, "height": 700}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=[*QUIET, "--disable-gpu"])


@pytest.fixture
def page(browser):
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.requests, page.errors = [], []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        yield page


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    flags = "--demo", f"--admin-key=ann:{ADMIN}", f"--read-key=rob:{READ}", f"--score-key=web:{SCORE}"
    with Logitd(tmp_path_factory.mktemp("locked"), *flags, key=ADMIN) as server:
        yield server


def sign_in(page, url, key):
    """By keyboard alone: the field has the focus."""
    page.goto(url)
    expect(page.get_by_label("Key")).to_be_focused()
    page.keyboard.type(key)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_signing_in_leads_to_the_page_that_was_asked_for_and_hides_the_key(locked, page):
    report = f"{locked.url}/v1/models/demo/report"
    sign_in(page, report, "not-a-key-of-this-server")
    expect(page.get_by_role("alert")).to_contain_text("not one of this server's")
    sign_in(page, report, READ)
    assert (page.url, page.inner_text("h1")) == (report, "demo@1")
    follow(page, "Open in the console")
    (cookie,) = page.context.cookies()
    assert cookie["httpOnly"] and READ not in cookie["value"] and page.evaluate("document.cookie") == ""
    assert not any(READ in url for url in page.requests) and READ not in page.content() + locked.log()
    press(page, "Sign out")
    assert page.goto(report).status == 401 and page.inner_text("h1") == "Sign in"


def test_a_key_has_its_usual_rights(locked, page):
    sign_in(page, f"{locked.url}/models/demo/cutoff?percent=20", READ)
    assert "Approved" in page.inner_text("main") and page.locator("main form[method=post]").count() == 0
    assert page.goto(f"{locked.url}/upload").status == 403
    press(page, "Sign out")
    sign_in(page, locked.url, SCORE)
    assert "demo" not in page.content()
    page.get_by_label("Model").fill("demo")
    press(page, "Open")
    press(page, "Score")
    assert "Probability of default" in page.inner_text("main")
    assert page.goto(f"{locked.url}/models/demo").status == 403


def test_another_site_cannot_act_for_someone_who_is_signed_in(locked, page, tmp_path):
    locked.fit(LOANS, "guarded")
    locked.fit(LOANS, "guarded")
    sign_in(page, locked.url, ADMIN)
    # A page on another port of the same host is the hard case, since the browser sends it the cookie.
    form = f'<form method="post" action="{locked.url}/models/guarded/promote"><input name="version" value="1">'
    (tmp_path / "index.html").write_text(form + "<button>Go</button></form>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        press(page, "Go")
        other.shutdown()
    assert page.inner_text("h1") == "That is not allowed"
    assert locked.json("GET", "/v1/models/guarded")["version"] == 2


def test_from_a_file_to_a_score_a_cut_off_and_a_rollback(locked, page, tmp_path):
    book = pd.read_csv(LOANS).rename(columns={"housing": MARKUP})
    book.to_csv(tmp_path / "贷款 2024.csv", index=False)
    page.set_viewport_size(PHONE)
    sign_in(page, locked.url, ADMIN)
    follow(page, "Fit a model from a file")
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "贷款 2024.csv")
    press(page, "Upload")
    assert page.inner_text("h1") == "贷款_2024.csv" and MARKUP in page.inner_text("table") and fits_the_window(page)
    page.get_by_label("Which column").select_option(label="default")
    press(page, "Continue")
    page.get_by_label("Name of the model").fill("card")
    page.get_by_label("Scorecard").check()
    press(page, "Fit")
    expect(page.locator("main")).to_contain_text("card@1 is live")
    assert "protected attribute" in page.inner_text("main") and page.locator("figure polyline").count() == 1

    follow(page, "Try a customer")
    record = {MARKUP if name == "housing" else name: value for name, value in APPLICANT.items()}
    for name, value in record.items():
        field = page.get_by_label(name)
        field.select_option(value) if name == MARKUP else field.fill(str(value))
    press(page, "Score")
    probability = locked.json("POST", "/v1/models/card/predict", json=record)["probability"]
    assert f"{probability:.1%}" in page.inner_text("#answer") and fits_the_window(page)
    page.get_by_label("age").first.fill("old")
    press(page, "Score")
    expect(page.locator("[aria-invalid]")).to_have_value("old")

    follow(page, "Cut-off")
    with page.expect_navigation():
        page.locator("a.pick rect").nth(8).click()
    assert f"{page.get_by_label('Approve below').input_value()}%" in page.inner_text(".tiles")
    page.get_by_label("Approve below").fill("7.3")
    press(page, "Show")
    page.get_by_text("Grades", exact=True).click()
    page.get_by_label("Grade 1").fill("优")
    page.get_by_label("below (%)", exact=True).first.fill("5")
    page.get_by_label("Grade 2").fill("差")
    press(page, "Save as a new version")
    revised = locked.json("GET", "/v1/models/card@2")
    assert (revised["cutoff"], revised["grades"]) == (0.073, [{"name": "优", "below": 0.05}, {"name": "差"}])
    for button, version, note in ("Make this version live", 2, "approved <b>in March</b>"), ("Roll back", 1, "strict"):
        page.get_by_label("Note").fill(note)
        press(page, button)
        assert locked.json("GET", "/v1/models/card")["version"] == version and note in page.inner_text("main")
    assert "ann" in page.inner_text("main") and fits_the_window(page) and page.title() != "run"
    assert all(url.startswith((locked.url, "data:")) for url in page.requests)


def test_back_tests_are_followed_over_time_and_lead_to_a_recalibration(api, page):
    book = pd.read_csv(LOANS)
    api.fit(book, "watched", cutoff=0.2)
    worse = pd.concat([book, book[book.default == 1]])
    api.upload(worse, name="worse")
    api.upload(book[["age", "default"]], name="unsuitable")
    page.goto(f"{api.url}/models/watched/back-tests")
    assert "unsuitable" not in page.inner_text("main")
    for column in "housing", "issued":
        page.get_by_label("By the column").fill(column)
        press(page, "Run")
    assert "2024Q1" in page.inner_text("main") and "Day of the back-test" in page.content()
    assert f"{worse.default.mean():.1%}" in page.inner_text(".tiles")
    press(page, "Recalibrate")
    assert page.inner_text("h1") == "watched@2" and not page.errors
    probabilities = api.probabilities(worse, "watched@2")
    assert sum(probabilities) == pytest.approx(worse.default.sum())


def test_an_admin_finds_a_decision_by_its_key_joins_outcomes_and_erases_it(locked, page, tmp_path):
    locked.fit(LOANS, "logged", cutoff=0.05)
    page.set_viewport_size(PHONE)
    sign_in(page, f"{locked.url}/models/logged/decisions", ADMIN)
    page.get_by_label("Field that identifies").fill("application")
    press(page, "Start logging")
    answer = locked.json("POST", "/v1/models/logged/predict", json=APPLICANT | {"application": MARKUP})

    follow(page, "upload the outcomes")
    pd.DataFrame({"application": [MARKUP, "unknown"], "default": 1}).to_csv(tmp_path / "outcomes.csv", index=False)
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "outcomes.csv")
    press(page, "Upload")
    assert "decided_at" in page.inner_text("table")

    page.goto(f"{locked.url}/models/logged/decisions")
    page.get_by_label("Find the decisions").fill(MARKUP)
    press(page, "Find")
    shown = page.inner_text("section")
    assert all(words in shown for words in (f"{answer['probability']:.1%}", "Decline", "52000", "for ann"))
    assert fits_the_window(page) and not any("script" in url for url in page.requests)
    page.get_by_text("Erase this customer's").click()
    press(page, "Erase for good")
    assert "Erased 1 decision" in page.inner_text("main") and "still holds" in page.inner_text("main")
    follow(page, "Delete it")
    press(page, "Delete for good")
    assert locked.call("GET", "/v1/datasets/outcomes.csv").status_code == 404
    page.goto(f"{locked.url}/models/logged/decisions")
    page.get_by_label("Find the decisions").fill(MARKUP)
    press(page, "Find")
    assert f"No decision is kept for {MARKUP}" in page.inner_text("main") and "性别" not in locked.log()
    press(page, "Stop logging")
    assert locked.call("GET", "/v1/models/logged/log").status_code == 404


def test_the_home_page_follows_a_running_fit_and_names_the_cause_of_a_failed_one(api, page):
    options = {"dataset": "demo", "target": "default", "solver": "gd"}
    api.call("POST", "/v1/models/broken/fit?wait=60", json=options | {"learning_rate": 1e6})
    job = api.json("POST", "/v1/models/slow/fit", json=options | {"learning_rate": 1e-9, "max_iterations": 10**12})
    (failed,) = (each for each in api.all("/v1/jobs") if each["model"] == "broken")
    page.goto(api.url)
    expect(page.locator("#live")).to_contain_text("loss 0.")
    assert failed["error"]["detail"] in page.inner_text("#live").lower()
    page.goto(f"{api.url}/jobs/{job['id']}")
    expect(page.locator("#live")).to_have_attribute("data-next", re.compile("(update=.*){3}"))
    press(page, "Cancel the fit")
    assert "Cancelled" in page.inner_text("main") and not page.errors


@pytest.mark.parametrize("options", [{}, {"scorecard": {}}])
def test_a_saved_report_shows_its_content_and_makes_no_request(api, page, tmp_path, options):
    book = pd.read_csv(LOANS).rename(columns={"housing": MARKUP})
    model = api.fit(book.assign(branch=[f"分行 {row % 500}" for row in book.index]), validation={"folds": 3}, **options)
    api.probabilities(book.assign(branch="分行 1", age=book.age + 30))
    (tmp_path / "report.html").write_bytes(api.call("GET", "/v1/models/m/report").content)
    page.set_viewport_size(PHONE)
    page.goto((tmp_path / "report.html").as_uri())
    text = page.inner_text("body")
    assert text.index("protected attribute") < text.index(model["fingerprint"]) < text.rindex("Coefficients")
    assert MARKUP in text and f"{model['metrics']['validation']['auc']:.4f}" in text and "shifted" in text
    assert page.locator("figure svg").count() >= 6 and page.locator("script").count() == 0
    assert fits_the_window(page) and page.requests == [page.url] and not page.errors


def test_the_api_page_works_offline_and_scores_with_your_own_model(tmp_path, page):
    with Logitd(tmp_path, f"--admin-key={ADMIN}", key=ADMIN) as server:
        server.fit(pd.read_csv(LOANS).rename(columns={"age": "years"}), "mine")
        sign_in(page, server.url, ADMIN)
        page.set_viewport_size(PHONE)
        follow(page, "API")
        page.click("text=Score a record")
        page.click("text=Try it out")
        page.click("text=Execute")
        expect(page.locator(".live-responses-table")).to_contain_text('"model": "mine"')
        assert page.title() == "API · logitd" and not page.errors
        assert all(url.startswith((server.url, "data:")) for url in page.requests)


def test_the_api_pages_examples_upload_fit_and_score_a_file(tmp_path, page):
    with Logitd(tmp_path, "--demo") as server:
        page.goto(f"{server.url}/docs/")
        for summary, status in ("Upload a dataset", "201"), ("Start a fit", "202"), ("Score a file", "200"):
            route = page.locator(".opblock", has=page.get_by_text(summary, exact=True))
            for text in summary, "Try it out", "Execute":
                route.get_by_text(text, exact=True).click()
            expect(route.locator(".live-responses-table tbody .response-col_status")).to_have_text(status)
        assert len(server.all("/v1/models/api-example/versions")) == len(server.all("/v1/models/demo/versions")) == 1


def open_fit_form(page, server, name, dataset="demo"):
    page.goto(f"{server.url}/datasets/{dataset}")
    page.get_by_label("Which column").select_option(label="default")
    press(page, "Continue")
    page.get_by_label("Name of the model").fill(name)


def double_click(page, name):
    """The second click comes while the answer to the first is still on its way."""
    with page.expect_navigation():
        page.get_by_role("button", name=name).evaluate("button => { button.click(); setTimeout(() => button.click()) }")


def test_the_form_of_a_fit_keeps_every_choice_and_is_sent_once(api, page):
    book = pd.read_csv(LOANS)
    open_fit_form(page, api, "chosen")
    page.get_by_label("Out of time").check()
    expect(page.get_by_label("Order the loans by")).to_contain_text(f"{book.issued.min()} to {book.issued.max()}")
    first_day = page.get_by_label("Keep out those from").input_value()
    assert (book.issued >= first_day).mean() == pytest.approx(0.25, abs=0.01)
    page.get_by_text("Leave columns out").click()
    page.get_by_label("housing", exact=True).check()
    page.get_by_text("More options").click()
    page.get_by_label("Other options").fill('{"exclude": ["age"], }')
    press(page, "Fit")
    expect(page.get_by_role("alert")).to_contain_text("More options cannot be read")
    page.get_by_label("Other options").fill('{"exclude": ["age"]}')
    double_click(page, "Fit")
    expect(page.locator("main")).to_contain_text("chosen@1 is live")
    options = api.json("GET", "/v1/models/chosen")["options"]
    assert options == {"exclude": ["housing", "age"], "validation": {"column": "issued", "from": first_day}}
    assert [job["model"] for job in api.all("/v1/jobs")].count("chosen") == 1

    page.go_back()
    expect(page.get_by_label("Other options")).to_have_value('{"exclude": ["age"]}')
    expect(page.get_by_label("housing", exact=True)).to_be_checked()


def test_a_held_back_fit_says_so_offers_its_form_again_and_can_be_deleted(api, page):
    book = pd.read_csv(LOANS)
    dataset = api.upload(book.assign(written_off=book.default), name="leaky")
    options = {"dataset": dataset, "target": "default", "curves": {"pairs": 0}, "exclude": ["age"]}
    api.json("POST", "/v1/models/junk/fit?wait=60", json=options)
    page.goto(f"{api.url}/jobs")
    expect(page.get_by_role("row", name="junk@1").locator(".badge.bad")).to_have_text("held back")
    follow(page, "junk@1")
    expect(page.locator("#live > :first-child")).to_have_class("verdict bad")
    follow(page, "Change the form and fit again")
    page.get_by_label("written_off", exact=True).check()
    press(page, "Fit")
    expect(page.locator("main")).to_contain_text("junk@2 is live")
    again = api.json("GET", "/v1/models/junk")["options"]
    assert again == {"curves": {"pairs": 0}, "exclude": ["age", "written_off"]}

    page.goto(f"{api.url}/models/junk@1")
    follow(page, "Delete")
    press(page, "Delete this version")
    assert page.inner_text("h1") == "junk@2" and len(api.all("/v1/models/junk/versions")) == 1
    follow(page, "Delete")
    for typed, status in ("junk@2", 200), ("junk", 404):
        page.get_by_label("Type junk").fill(typed)
        press(page, "Delete the whole model")
        assert api.call("GET", "/v1/models/junk").status_code == status


def test_the_form_of_a_leaking_fit_comes_back_with_its_columns_in_sight(api, page):
    book = pd.read_csv(LOANS)
    options = {"dataset": api.upload(book.assign(written_off=book.default)), "target": "default"}
    job = api.json("POST", "/v1/models/leaking/fit?wait=60", json=options)
    page.goto(f"{api.url}/jobs/{job['id']}")
    follow(page, "Change the form and fit again")
    expect(page.get_by_label("written_off", exact=True)).to_be_visible()


def test_a_fit_to_noise_shows_its_verdict_first_and_rows_can_be_grouped_and_weighted(api, page):
    book = pd.read_csv(LOANS)
    noise = book.default.sample(frac=1, random_state=1).to_numpy()
    api.upload(book.assign(default=noise, household=book.index // 2, drawn=1.5 + book.index % 3), name="noise")
    open_fit_form(page, api, "noise", dataset="noise")
    page.get_by_text("What a row is").click()
    page.get_by_label("Rows of one customer").select_option(label="household")
    page.get_by_label("Column of weights").select_option(label="drawn")
    page.get_by_label("A weight is").select_option("sample")
    press(page, "Fit")
    expect(page.locator("#live > .verdict.bad:first-child")).to_contain_text("no signal")
    model = api.json("GET", "/v1/models/noise@1")
    assert model["group"] == {"column": "household", "groups": 750} and model["options"]["weight_kind"] == "sample"
    follow(page, "Models")
    expect(page.locator("section.card", has_text="noise@1")).to_contain_text("no better than chance")

    api.upload(book, name="population")
    page.goto(f"{api.url}/models/noise@1/back-tests")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("tick No weights")
    page.get_by_label("No weights").check()
    press(page, "Run")
    assert "On population" in page.inner_text("main")


def test_time_to_default_is_fitted_tried_and_back_tested(api, page):
    open_fit_form(page, api, "timed")
    page.get_by_text("Time to default").click()
    page.get_by_label("From each loan's first day").select_option(index=1)
    page.get_by_label("until the outcomes").fill("2025-06-30")
    page.get_by_label("Horizons").fill("12, 24")
    press(page, "Fit")
    expect(page.locator("#live .verdict")).to_be_visible()
    follow(page, "Try a customer")
    time = api.json("GET", "/v1/models/timed@1")["options"]["time"]
    assert time == {"start": "issued", "as_of": "2025-06-30", "horizons": [12, 24]}
    press(page, "Score")
    assert "24 months" in page.inner_text("#answer")

    api.upload(LOANS, name="later")
    follow(page, "Back-tests")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("measures time to default")
    page.get_by_label("Outcomes taken on").fill("2025-09-30")
    press(page, "Run")
    press(page, "Recalibrate")
    assert page.inner_text("h1") == "timed@2"


def test_five_grades_outlast_a_click_on_the_curve_and_are_previewed(api, page):
    api.fit(LOANS, "graded")
    page.goto(f"{api.url}/models/graded/cutoff")
    page.get_by_text("Grades", exact=True).click()
    press(page, "Add rows")
    for row, (name, below) in enumerate(zip("ABCDEF", ["2", "5", "10", "20", "40", ""], strict=True)):
        page.locator("[name=grade]").nth(row).fill(name)
        page.locator("[name=below]").nth(row).fill(below)
    with page.expect_navigation():
        page.locator("a.pick rect").nth(8).click()
    assert page.get_by_label("Approve below").input_value() and "not saved" in page.inner_text("h2 small")
    assert page.locator("table").last.locator("tbody th").all_inner_texts() == list("ABCDEF")
    double_click(page, "Save as a new version")
    assert [len(version.get("grades", [])) for version in api.all("/v1/models/graded/versions")] == [0, 6]


def test_a_trial_reads_numbers_as_people_type_them_and_a_scorecards_points_add_up(api, page):
    api.fit(LOANS, "whole", scorecard={"round": True})
    page.goto(f"{api.url}/models/whole/try")
    expect(page.locator("label:has-text('May be empty')")).to_contain_text("income")
    for name, value in (APPLICANT | {"income": "52,000"}).items():
        page.get_by_label(name).select_option(value) if name == "housing" else page.get_by_label(name).fill(str(value))
    press(page, "Score")
    *points, score = (int(text) for text in page.locator("#answer tbody td:nth-last-child(2)").all_inner_texts())
    assert sum(points) == score == api.json("POST", "/v1/models/whole/predict", json=APPLICANT)["score"]
    page.get_by_label("age").first.fill("NA")
    press(page, "Score")
    assert "cannot be empty" in page.inner_text("#answer") and "unseen" not in page.inner_text("main")
    follow(page, "Drift")
    page.go_back()
    expect(page.get_by_label("age").first).to_have_value("NA")


def test_a_table_of_points_goes_out_and_in_and_is_back_tested_on_another_column(api, page):
    book = pd.read_csv(LOANS)
    api.fit(book, "sheet", scorecard={"round": True})
    page.goto(f"{api.url}/models/sheet")
    with page.expect_download() as download:
        page.get_by_role("link", name="table of points").click()
    follow(page, "Upload an edited table")
    page.get_by_label("File", exact=True).set_input_files(download.value.path())
    double_click(page, "Upload")
    assert page.inner_text("h1") == "sheet@2" and len(api.all("/v1/models/sheet/versions")) == 2
    assert api.probabilities(book, "sheet@2") == pytest.approx(api.probabilities(book, "sheet@1"))

    api.upload(book.rename(columns={"default": "went_bad"}), name="renamed")
    page.goto(f"{api.url}/models/sheet@2/back-tests")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("choose the column")
    assert api.all("/v1/models/sheet@2/evaluations") == []
    page.get_by_label("Defaults are in").select_option("went_bad")
    page.get_by_label("Against").select_option("sheet@1")
    press(page, "Run")
    assert "Against sheet@1" in page.inner_text("main")
    press(page, "Recalibrate")
    assert page.inner_text("h1") == "sheet@3"


def test_a_page_says_when_the_server_of_its_fit_is_gone(tmp_path, page):
    with Logitd(tmp_path, "--demo") as server:
        options = {"dataset": "demo", "target": "default", "learning_rate": 1e-9, "max_iterations": 10**12}
        page.goto(f"{server.url}/jobs/{server.json('POST', '/v1/models/slow/fit', json=options)['id']}")
        expect(page.get_by_role("alert")).to_be_hidden()
        server.stop(signal.SIGKILL)
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        with server:
            expect(page.get_by_role("alert")).to_be_hidden()


def test_a_pairs_table_keeps_its_numbers_whole_on_a_phone_and_on_paper(api, page, tmp_path):
    api.fit(LOANS, "paired", curves={"pairs": [["age", "income"]]})
    page.set_viewport_size(PHONE)
    page.goto(f"{api.url}/v1/models/paired/report")
    count_broken = """cells => cells.flatMap(cell => [...cell.childNodes].filter(node => node.data).flatMap(node =>
        [...node.data.matchAll(/[\\d.,]+/g)].filter(number => {
            const range = new Range();
            range.setStart(node, number.index);
            range.setEnd(node, number.index + number[0].length);
            return range.getClientRects().length > 1;
        }))).length"""
    cells = page.locator(".panel .heat :is(th, td)")
    assert cells.first.inner_text() == "age ↓ income →" and cells.evaluate_all(count_broken) == 0
    page.set_viewport_size({"width": 680, "height": 1000})
    page.emulate_media(media="print")
    assert cells.evaluate_all(count_broken) == 0 and fits_the_window(page)
    page.pdf(path=tmp_path / "report.pdf")
    second = subprocess.check_output(
        [program("pdftotext"), "-f", "2", "-l", "2", tmp_path / "report.pdf", "-"], text=True
    )
    assert "paired@1" in second and "Page 2 of" in second


PROXY = """
daemon off; pid {folder}/nginx.pid; {user}
events {{}}
http {{
    access_log off;
    {temporary}
    upstream replicas {{ {servers} }}
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {folder}/certificate.pem;
        ssl_certificate_key {folder}/key.pem;
        add_header Referrer-Policy no-referrer always;
        # nginx replaces Host with the upstream's name, unless it is told not to.
        location /risk/ {{ proxy_pass http://replicas/; }}
    }}
}}
"""


@contextmanager
def behind_tls(folder, replicas):
    port = free_port()
    certify = "openssl req -x509 -nodes -newkey rsa:2048 -keyout key.pem -out certificate.pem -subj /CN=localhost"
    certify += " -addext subjectAltName=DNS:localhost"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    settings = PROXY.format(
        folder=folder,
        port=port,
        user="user root;" if os.geteuid() == 0 else "",
        temporary="".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds),
        servers="".join(f"server 127.0.0.1:{replica.port};" for replica in replicas),
    )
    (folder / "nginx.conf").write_text(settings)
    with subprocess.Popen([program("nginx"), "-c", folder / "nginx.conf", "-e", folder / "nginx.log"]) as nginx:
        try:
            url = f"https://localhost:{port}/risk/"
            eventually("nginx answers", lambda: requests.get(f"{url}readyz", verify=folder / "certificate.pem").ok)
            yield url
        finally:
            nginx.terminate()


@pytest.mark.parametrize("access", ["--no-auth", f"--admin-key={ADMIN}"])
def test_two_replicas_behind_a_proxy_with_tls_a_prefix_and_another_host_name(shared, page, tmp_path, access):
    replicas = [Logitd(tmp_path / name, *shared, access) for name in "ab"]
    with started_together(replicas), behind_tls(tmp_path, replicas) as url:
        if access == "--no-auth":
            page.goto(url)
        else:
            sign_in(page, url, ADMIN)
            assert [(cookie["secure"], cookie["path"]) for cookie in page.context.cookies()] == [(True, "/risk")]
        follow(page, "Fit a model from a file")
        page.get_by_label("File", exact=True).set_input_files(LOANS)
        press(page, "Upload")
        press(page, "Continue")
        page.get_by_label("Name of the model").fill("proxied")
        press(page, "Fit")
        expect(page.locator("main")).to_contain_text("proxied@1 is live")
        follow(page, "Try a customer")
        press(page, "Score")
        assert "Probability of default" in page.inner_text("main")
        assert all(request.startswith((url, "data:")) for request in page.requests) and not page.errors


def test_a_shadow_shows_what_callers_lack_and_a_breaking_promotion_asks_first(locked, page):
    locked.fit(LOANS, "released", exclude=["age"], cutoff=0.2)
    options = {"dataset": "demo", "target": "default", "cutoff": 0.01}
    locked.json("POST", "/v1/models/released/fit?wait=60", json=options)
    sign_in(page, f"{locked.url}/models/released@2", ADMIN)
    press(page, "Run it as the shadow")
    for record in APPLICANT, {name: value for name, value in APPLICANT.items() if name != "age"}:
        locked.json("POST", "/v1/models/released/predict", json=record)
    eventually("the shadow has scored", lambda: locked.json("GET", "/v1/models/released/shadow")["records"] == 2)
    page.reload()
    expect(page.locator("section.card")).to_contain_text(re.compile(r"refused 1.*Newly declined\s*1.*age", re.DOTALL))

    page.get_by_label("Note").fill("callers were told")
    press(page, "Make this version live")
    expect(page.get_by_role("alert")).to_contain_text('"age"')
    assert locked.json("GET", "/v1/models/released")["version"] == 1
    press(page, "They are ready")
    follow(page, "History")
    newest = page.locator("tbody").inner_text()
    assert newest.index("callers were told") < newest.index("released@2 became the shadow") and "ann" in newest
