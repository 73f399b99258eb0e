"""`/docs` in a real browser."""

import pytest
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.outside


def test_the_examples_run_as_they_stand(serve, program):
    service, statuses = serve(), {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page()
        page.goto(service.url)
        page.wait_for_selector(".opblock")
        for operation in page.locator(".opblock:not(.opblock-delete)").all():
            path = operation.locator("[data-path]").get_attribute("data-path")
            operation.locator(".opblock-summary-control").click()
            with page.expect_response(lambda reply: "/docs" not in reply.url) as answered:
                operation.locator("button.execute").click()
            statuses[path, answered.value.url] = answered.value.status
            operation.locator(".opblock-summary-control").click()
    assert len(statuses) > 20
    # An id comes only from the service.
    assert [key for key, code in statuses.items() if code >= 300 and "0" * 28 not in key[1]] == []
