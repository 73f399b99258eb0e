"""The report and Swagger UI in Chromium, against a running service."""

import json

import pytest
from playwright.sync_api import expect

from tests.reports.models import ODD_FORMULA, table

pytestmark = pytest.mark.outside


@pytest.fixture
def page(browser, service):
    """A page that fails the test on a script error, a dialog, or a request to anywhere else."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.route(
        lambda url: url.startswith("http") and not url.startswith(service.url),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield page
    page.close()
    assert not faults


@pytest.mark.parametrize("width", [1280, 360])
def test_a_saved_report_stands_alone(page, client, tmp_path, width):
    model = client.post(
        "/fit", json={"formula": ODD_FORMULA, "data": table(), "cov": "classical"}
    ).json()
    (saved := tmp_path / "report.html").write_bytes(client.get(model["links"]["report"]).content)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(saved.as_uri())

    expect(page.locator("h1")).to_have_text(model["formula"])
    expect(page.locator("h2").first).to_have_text("Findings")
    expect(page.locator(".findings")).to_contain_text("cov=hc3")
    row = page.get_by_role("row", name="<script>alert(1)</script>").first
    expect(row).to_contain_text(f"{model['coefficients'][1]['estimate']:.3f}")
    expect(page.locator("script, figure b, h1 b")).to_have_count(0)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    tables = page.locator(".scroll")
    assert tables.evaluate_all("boxes => boxes.every(box => box.scrollWidth <= box.clientWidth)")


@pytest.mark.parametrize("width", [1280, 700, 360])
def test_every_coefficient_is_in_view(page, client, width):
    rows = table() | {"town": [f"town {row % 80}" for row in range(400)]}
    model = client.post("/fit", json={"formula": "y ~ town + s(z)", "data": rows}).json()
    page.set_viewport_size({"width": width, "height": 800})
    page.set_content(client.get(model["links"]["report"]).text)

    expect(page.get_by_role("region", name="Coefficients").locator("tbody tr")).to_have_count(80)
    hides = "box => box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth"
    assert not page.locator(".scroll, h1").evaluate_all(f"boxes => boxes.some({hides})")


def test_a_fit_from_swagger_ui(page, service):
    page.goto(f"{service.url}/docs")
    operation = page.locator("#operations-Models-fit")
    operation.locator(".opblock-summary-control").click()
    body = operation.locator("textarea.body-param__text")
    example = json.loads(body.input_value())
    # The example's alias would stay behind on the service that other tests share.
    body.fill(json.dumps(example | {"alias": None}))
    with page.expect_response("**/fit") as reply:
        operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text("201")
    assert reply.value.json()["formula"] == example["formula"]
