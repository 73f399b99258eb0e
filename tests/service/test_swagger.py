"""`/docs` in a real browser."""

import pytest

from tests.servers import ROOT

pytestmark = pytest.mark.outside


def test_the_examples_run_as_they_stand(serve, browser):
    page, statuses = browser.new_page(), {}
    page.set_default_timeout(120_000)
    page.goto(f"{serve().url}/docs")
    page.wait_for_selector(".opblock")
    for operation in page.locator(".opblock:not(.opblock-delete)").all():
        heading = operation.locator(".opblock-summary-control")
        heading.click()
        with page.expect_response(lambda reply: "/docs" not in reply.url) as answered:
            operation.locator("button.execute").click()
        statuses[answered.value.url] = answered.value.status
        heading.click()
    assert len(statuses) > 20
    # An id comes only from the service.
    assert [url for url, code in statuses.items() if code >= 300 and "0" * 28 not in url] == []


def test_a_file_is_fitted_through_the_form_with_only_what_was_typed(serve, browser):
    page = browser.new_page()
    page.goto(f"{serve().url}/docs")
    operation = page.locator("#operations-Models-fit")
    operation.locator(".opblock-summary-control").click()
    operation.locator(".body-param-content-type select").select_option("multipart/form-data")

    def box(name):
        return operation.locator(f"tr[data-property-name='{name}']")

    def execute():
        page.wait_for_timeout(1_000)  # Swagger UI takes in a box's text a moment after typing ends.
        with page.expect_response("**/fit*") as answered:
            operation.locator("button.execute").click()
        assert answered.value.status == 201, answered.value.text()
        return answered.value.json()

    box("data").locator("input[type=file]").set_input_files(ROOT / "examples/boston.csv")
    box("formula").locator("input[type=text]").fill("medv ~ rm + s(dis)")
    boxes = operation.locator("tr[data-property-name] :is(input[type=text], select)").all()
    assert [text for each in boxes if (text := each.input_value())] == ["medv ~ rm + s(dis)"]
    model = execute()
    assert (model["options"], model["tags"], model["n"]) == ({}, [], 506)

    box("formula").locator("input[type=text]").fill("")
    box("y").locator("input[type=text]").fill("medv")
    for name, items in {"x": ["rm", "lstat"], "z": ["dis"], "z_range": ["0", "15"]}.items():
        for item in items:
            box(name).locator(".json-schema-form-item-add").click()
            box(name).locator("input[type=text]").last.fill(item)
            page.wait_for_timeout(500)
    model = execute()
    assert model["formula"] == "medv ~ rm + lstat + s(dis)"
    assert model["options"] == {"z_range": [0, 15]}
