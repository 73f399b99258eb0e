"""What the page needs of the service, with no browser."""

import re

import pytest

from tests.service.support import refusal

BROWSER = {"accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


def test_the_page_and_its_files_need_no_key_and_a_report_leads_to_them(serve):
    client = serve(api_keys="only-for-tests-0123456789", root_path="/plm").client
    assert client.get("/plm").headers["location"] == "/plm/"
    page = client.get("/plm/")
    assert "unsafe" not in page.headers["content-security-policy"]
    for address in re.findall(r'"(page/[^"]+)"', page.text):
        assert client.get(f"/plm/{address}").headers["cache-control"] == "no-cache"
    refusal(client.get("/page/absent.js"), 404)

    prompt = client.get('/models/"><b>/report', headers=BROWSER)
    assert prompt.status_code == 401
    assert 'href="../../#model=%22%3E%3Cb%3E"' in prompt.text
    refusal(client.get("/models/any/report"), 401, "unauthenticated")
    refusal(client.get("/models", headers=BROWSER), 401, "unauthenticated")


def columns(client, content, **options):
    reply = client.post("/columns", files={"data": content.encode()}, data=options)
    assert reply.status_code == 200, reply.text
    return {column.pop("name"): column for column in reply.json()["columns"]}


def test_columns_are_described_as_a_fit_would_read_them(client):
    table = (
        "y;code;day;at\n2,5;007;01/02/2024;13:45\n-9;012;03/04/2024;08:00\n1,5;007;05/06/2024;\n"
    )
    found = columns(client, table, missing="-9")
    assert found["y"] == {
        "kind": "number",
        "missing": 1,
        "distinct": 2,
        "examples": ["2.5", "1.5"],
        "problem": None,
    }
    assert (found["code"]["kind"], found["code"]["examples"]) == ("category", ["007", "012"])
    assert (found["at"]["kind"], found["at"]["missing"]) == ("time", 1)
    assert found["day"]["kind"] is None and "`date_order`" in found["day"]["problem"]
    assert columns(client, table, date_order="dmy")["day"]["examples"][0] == "2024-02-01"


@pytest.mark.parametrize(
    ("body", "code"),
    [({}, "missing_data"), ({"data": 3}, "not_a_table"), ({"data": {"a": 1}}, "not_a_column")],
)
def test_what_is_no_table_is_refused(client, body, code):
    refusal(client.post("/columns", json=body), 422, code)
