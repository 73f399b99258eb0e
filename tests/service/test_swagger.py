"""`/docs` in a real browser."""

import pytest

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
