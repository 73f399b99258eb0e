"""The page at `/`, used as a person would use it."""

import ast
import json
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.page.visit import BOSTON, FORMULA, KEY, READ_KEY, SETUPS

pytestmark = pytest.mark.outside


@pytest.mark.parametrize(
    ("setup", "width"), list(zip(SETUPS, [1100, 1100, 1100, 360], strict=True))
)
def test_from_a_file_to_an_alias(visit, setup, width, tmp_path):
    user = visit(setup, width=width)
    page, client = user.page, user.site.client
    page.get_by_role("link", name="Models").click()
    expect(page.locator("#list")).to_contain_text("No models yet")
    user.look("no-models")
    page.get_by_role("link", name="Fit").click()
    expect(user.field("File")).to_be_visible()
    user.look("empty")

    user.choose()
    expect(page.locator("#table-status")).to_contain_text("506 rows")
    for column, use in {
        "medv": "response",
        "rm": "linear",
        "lstat": "linear",
        "dis": "curve",
    }.items():
        user.field(f"Use of {column}").select_option(use)
    expect(user.field("Formula")).to_have_value(FORMULA)
    user.look("picked")
    user.field("cov").select_option("hc3")
    user.press("Fit")
    model = client.get(f"/models/{user.model_id()}").json()
    assert model["cov"] == "hc3"
    expect(user.report.locator("main")).to_contain_text(
        f"{model['coefficients'][1]['estimate']:.3f}"
    )
    expect(user.report.locator(".findings")).to_be_visible()
    widths = user.report.locator("img").evaluate_all("all => all.map(each => each.naturalWidth)")
    assert widths and all(widths)
    assert user.report.locator("html").evaluate("root => root.scrollHeight <= root.clientHeight")
    expect(user.report.locator("h1")).to_be_in_viewport()
    user.look("result")

    shutil.copy(BOSTON, tmp_path)
    user.unfold("The same in curl")
    user.look("code")
    assert KEY not in page.content()
    by_curl, by_python = user.run_code(tmp_path)
    for again in json.loads(by_curl), ast.literal_eval(by_python):
        assert again["coefficients"] == model["coefficients"]
    user.unfold("The same in curl")

    pd.read_csv(BOSTON)[:30].replace({"rm": {6.421: None}}).to_csv(
        tmp_path / "new.csv", index=False
    )
    user.unfold("Score another file")
    user.field("File to score", "#score").set_input_files(tmp_path / "new.csv")
    user.field("interval", "#score").select_option("prediction")
    user.press("Score")
    expect(page.locator("#scores")).to_contain_text("Scored 29 rows")
    expect(page.locator("#scores")).to_contain_text("Skipped 1 row")
    page.locator("#scores").scroll_into_view_if_needed()
    user.look("scores")
    scored = user.download("Download all as CSV")
    assert len(scored.splitlines()) == 31 and b"lower" in scored
    expect(page.locator("#curl")).to_contain_text("predictions.csv")
    user.run_code(tmp_path)
    assert (tmp_path / "predictions.csv").read_bytes() == scored
    user.unfold("Score another file")

    user.unfold("Download")
    assert user.download("Pictures (PNG)").startswith(b"\x89PNG")
    assert json.loads(user.download("Model (JSON)"))["id"] == model["id"]
    assert FORMULA.encode() in user.download("Summary (text)")
    assert user.download("Report (HTML)") == client.get(f"/models/{model['id']}/report").content

    user.unfold("Name an alias")
    user.field("Alias", "#alias").fill("houses")
    user.press("Name it")
    expect(page.locator("#alias")).to_contain_text("houses now names this model")
    user.look("alias")

    page.get_by_role("link", name="Models").click()
    expect(page.locator("#models li")).to_have_count(3)
    user.look("models")
    page.locator("#models li", has_text="houses").get_by_role("link").click()
    page.reload()
    assert user.model_id() == model["id"]
    user.look("earlier-model")


@pytest.mark.parametrize("setup", SETUPS)
def test_an_error_stands_beside_its_field_and_nothing_typed_is_lost(visit, setup):
    user = visit(setup)
    expect(user.page.locator("dialog")).to_be_hidden()
    user.press("Fit")
    expect(user.error_beside("File")).to_contain_text("Choose a file")
    user.choose(
        {"name": "picture.png", "mimeType": "image/png", "buffer": b"\x89PNG\r\n\x1a\n\0\0"}
    )
    expect(user.error_beside("File")).not_to_contain_text("Choose a file")
    user.look("bad-file")

    user.choose()
    for formula, message in {
        "medv ~ rm + + s(": "At character 13",
        "medv ~ rmm": "mean 'rm'",
    }.items():
        user.field("Formula").fill(formula)
        user.press("Fit")
        expect(user.error_beside("Formula")).to_contain_text(message)
        expect(user.field("Formula")).to_have_value(formula)
        user.look(f"bad-formula-{len(formula)}")

    user.field("Formula").fill(FORMULA)
    for option, value, message in [("k", "-3", "at least 1"), ("weights", "wt", "no column 'wt'")]:
        user.unfold("More options")
        user.field(option).fill(value)
        user.unfold("More options")
        user.press("Fit")
        expect(user.error_beside(option)).to_contain_text(message)
        expect(user.page.get_by_role("alert")).to_have_count(1)
        user.look(f"bad-{option}")
        user.field(option).fill("")
        user.unfold("More options")

    user.field("family").select_option("poisson")
    user.page.reload()
    expect(user.field("Formula")).to_have_value(FORMULA)
    expect(user.field("family")).to_have_value("poisson")


@pytest.mark.parametrize("setup", ["keys", "keys+gateway"])
def test_a_report_asks_for_the_key(visit, sites, setup):
    client = sites(setup).client
    model = client.post(
        "/fit", files={"data": BOSTON.read_bytes()}, data={"formula": FORMULA}
    ).json()
    user = visit(setup, f"/models/{model['id']}/report", give_key=False)
    expect(user.field("Key", "dialog")).to_be_focused()
    user.look("key")
    user.give_key("wrong")
    expect(user.error_beside("Key", "dialog")).to_contain_text("does not know")
    user.look("wrong-key")
    user.press("Go without")
    expect(user.page.get_by_role("alert")).to_contain_text("needs a key")
    user.look("no-key")
    user.press("Key")
    user.give_key(READ_KEY)
    assert user.model_id() == model["id"]
    assert user.page.context.cookies() == [] and user.page.evaluate("localStorage.length") == 0

    user.page.get_by_role("link", name="Fit").click()
    user.choose()
    user.field("Formula").fill(FORMULA)
    user.press("Fit")
    expect(user.page.locator("#fit .actions + .error")).to_contain_text("full key")
    user.look("read-key")
    user.press("Key")
    user.give_key(KEY)
    expect(user.page.locator("#table-status")).to_contain_text("506 rows")
    user.press("Fit")
    expect(user.page.locator("#model-id")).not_to_have_text(model["id"])
    expect(user.report.locator("h1")).to_have_text(FORMULA)


@pytest.mark.parametrize("setup", SETUPS)
def test_a_linked_report_shows_every_coefficient_the_weights_and_the_clusters(visit, sites, setup):
    rows = pd.read_csv(BOSTON).assign(town=np.arange(506) % 80, block=np.arange(506) // 10)
    options = {"formula": "medv ~ C(town) + s(dis)", "weights": "ptratio", "cluster": "block"}
    model = sites(setup).client.post("/fit", json={**options, "data": rows.to_dict("list")}).json()
    user = visit(setup, f"/models/{model['id']}/report")
    report = user.report if user.site.key else user.page
    expect(report.locator("header")).to_contain_text(re.compile(r"Weights\s*ptratio"))
    expect(report.locator("header")).to_contain_text(re.compile(r"Clusters\s*block"))
    last = report.get_by_role("region", name="Coefficients").locator("tbody tr").nth(79)
    last.evaluate("row => row.scrollIntoView({block: 'center'})")
    expect(last).to_be_in_viewport()
    assert last.evaluate("row => row.closest('[role=region]').scrollTop") == 0
    user.look("long-report")


def test_by_keyboard_alone(visit):
    user = visit()
    keyboard = user.page.keyboard

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(40):
            keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {target}")

    with user.page.expect_file_chooser() as opened:
        tab_to(user.field("File"))
        keyboard.press("Space")
    opened.value.set_files(BOSTON)
    for column, letters in {"dis": "cu", "medv": "r"}.items():
        tab_to(user.field(f"Use of {column}"))
        keyboard.type(letters)
    tab_to(user.field("Formula"))
    keyboard.press("Enter")
    expect(user.report.locator("h1")).to_have_text("medv ~ s(dis)")
    expect(user.page.locator("#model h2")).to_be_focused()
    tab_to(user.page.get_by_text("Name an alias"))
    keyboard.press("Enter")
    keyboard.press("Tab")
    keyboard.type("typed\n")
    expect(user.page.locator("#alias")).to_contain_text("typed now names")


def test_a_pick_keeps_what_was_typed(visit):
    user = visit()
    user.choose()
    user.field("Formula").fill("log(medv) ~ I(rm + age) + s(dis) + lstat | rad")
    expect(user.field("Use of dis")).to_have_value("curve")
    expect(user.field("Use of rm")).to_have_value("")
    user.field("Use of lstat").select_option("")
    user.field("Use of ptratio").select_option("category")
    expect(user.field("Formula")).to_have_value(
        "log(medv) ~ I(rm + age) + s(dis) + C(ptratio) | rad"
    )


@pytest.mark.parametrize("setup", ["plain", "keys+gateway"])
def test_callers_text_stays_text(visit, setup, tmp_path):
    names = ["<img src=x onerror=alert(1)>", "it's `$(id)` \\ + ~;", "</title><b>é"]
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 2)), columns=names[:2])
    table[names[2]] = ["<script>alert(2)</script>", "<i>b"] * 40
    table.to_csv(file := tmp_path / "a;b, 'c' \"$d\".csv", index=False)
    user = visit(setup)
    user.choose(file)
    for name, use in zip(names, ["response", "curve", "linear"], strict=True):
        user.field(f"Use of {name}").select_option(use)
    user.unfold("More options")
    user.field("tags").fill("<u>tag, @other")
    user.unfold("More options")
    user.press("Fit")
    model = user.site.client.get(f"/models/{user.model_id()}").json()
    expect(user.report.locator("h1")).to_have_text(model["formula"])
    expect(user.report.locator("script, i")).to_have_count(0)
    by_curl, by_python = user.run_code(tmp_path)
    for again in json.loads(by_curl), ast.literal_eval(by_python):
        assert (again["formula"], again["tags"]) == (model["formula"], ["<u>tag", "@other"])
    user.page.get_by_role("link", name="Models").click()
    expect(user.page.locator("#models li").first).to_contain_text("<u>tag")
    expect(user.page.locator("main :is(img, script, b, i, u)")).to_have_count(0)
    user.look("odd-names")


def test_an_alias_moves_only_when_asked(visit):
    user = visit()
    client = user.site.client
    form = {"formula": "medv ~ rm", "alias": "live"}
    first = client.post("/fit", files={"data": BOSTON.read_bytes()}, data=form).json()["id"]
    second = user.fit()
    user.unfold("Name an alias")
    user.field("Alias", "#alias").fill("live")
    user.press("Name it")
    expect(user.error_beside("Alias", "#alias")).to_contain_text(f"already names model {first}")
    user.look("alias-taken")
    assert client.get("/aliases/live").json()["model_id"] == first
    user.press("Move it here")
    expect(user.page.locator("#alias")).to_contain_text("live now names")
    assert client.get("/aliases/live").json()["model_id"] == second


def test_dates_that_could_be_read_two_ways(visit):
    rows = "".join(f"{i % 12 + 1:02}/{i // 12 + 1:02}/2024;{i % 7},5\n" for i in range(48))
    user = visit()
    user.choose(
        {
            "name": "days.csv",
            "mimeType": "text/csv",
            "buffer": f"Sales by day\n\nday;y\n{rows}".encode(),
        }
    )
    day = user.page.get_by_role("row", name="day")
    expect(day).to_contain_text("date_order")
    user.field("Formula").fill("y ~ day")
    user.press("Fit")
    expect(user.error_beside("date_order")).to_be_visible()
    user.look("two-ways")
    user.field("date_order").select_option("dmy")
    expect(day).to_contain_text("date, 48 values")
    expect(user.page.locator("#table-status")).to_contain_text('separator ";"')
    expect(user.page.locator("#left-out")).to_contain_text("Left out")
    user.unfold("How to read it")
    user.look("read-as")
    user.press("Fit")
    expect(user.report.locator("h1")).to_have_text("y ~ day")


def test_a_response_of_labels_points_at_the_family(visit, tmp_path):
    rows = pd.read_csv(BOSTON)
    rows.assign(price=np.where(rows["medv"] > 22, "dear", "cheap")).to_csv(
        tmp_path / "t.csv", index=False
    )
    user = visit()
    user.choose(tmp_path / "t.csv")
    user.field("Use of price").select_option("response")
    user.field("Use of rm").select_option("linear")
    user.press("Fit")
    expect(user.error_beside("family")).to_contain_text("holds labels")
    user.field("family").select_option("binomial")
    user.press("Fit")
    user.model_id()
    user.unfold("Score another file")
    user.field("File to score", "#score").set_input_files(BOSTON)
    user.press("Score")
    expect(user.page.locator("#scores thead")).to_contain_text("probabilities[dear]")


def test_older_models_and_a_filter(visit):
    user = visit("keys", "/#models")
    request = {"formula": "y ~ a", "tags": "many", "data": {"y": [1, 3, 4, 7], "a": [0, 1, 2, 3]}}
    for _ in range(52):
        user.site.client.post("/fit", json=request).raise_for_status()
    user.unfold("Filter")
    user.field("tag", "#filter").fill("many")
    user.press("Filter")
    expect(user.page.locator("#models li")).to_have_count(50)
    user.look("filter")
    user.press("Show older models")
    expect(user.page.locator("#models li")).to_have_count(52)
    expect(user.page.locator("#older")).to_be_hidden()
    user.field("created_after", "#filter").fill("soon")
    user.press("Filter")
    expect(user.error_beside("created_after", "#filter")).to_contain_text("ISO 8601")


def test_a_missing_model_a_changed_file_and_a_lost_service(visit, tmp_path):
    user = visit(path="/#model=nothing")
    expect(user.page.get_by_role("alert")).to_contain_text("'nothing'")
    user.look("no-such-model")

    user.page.get_by_role("link", name="Fit").click()
    user.choose(file := shutil.copy(BOSTON, tmp_path))
    expect(user.page.locator("#table-status")).to_contain_text("506 rows")
    user.field("Formula").fill(FORMULA)
    held = []
    user.page.route("**/fit", lambda route: held.append(route))
    user.page.get_by_role("button", name="Fit").dblclick()
    expect(user.page.locator("#fit .actions")).to_contain_text("Fitting…")
    user.look("fitting")
    for _ in range(100):  # The request is held a moment after the page says that it is fitting.
        user.page.wait_for_timeout(100)
        if held:
            break
    (only,) = held
    only.abort()
    expect(user.page.locator("#fit .actions + .error")).to_contain_text("cannot be reached")
    user.look("unreachable")

    user.page.unroute("**/fit")
    pd.read_csv(file)[:100].to_csv(file, index=False)
    os.utime(file, (0, 0))  # The browser goes by the time, and only to the second.
    user.press("Fit")
    expect(user.error_beside("File")).to_contain_text("Choose it again")
    user.fit(file=file)
    expect(user.page.locator("#table-status")).to_contain_text("100 rows")
