"""The form of `/fit` on `/docs`."""

import pytest

from tests.page.visit import BOSTON, SETUPS

pytestmark = pytest.mark.outside


@pytest.mark.parametrize("setup", SETUPS)
def test_a_file_is_fitted_through_the_form_with_only_what_was_typed(visit, setup):
    user = visit(setup, "/docs", give_key=False)
    page = user.page
    if user.site.key:
        page.get_by_role("button", name="Authorize").click()
        page.locator(".auth-container input").fill(user.site.key)
        page.locator(".auth-container button.authorize").click()
        page.locator(".auth-container button.btn-done").click()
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

    box("data").locator("input[type=file]").set_input_files(BOSTON)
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
