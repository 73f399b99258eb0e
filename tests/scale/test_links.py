"""Symbolic links under an allowed prefix."""

import pyarrow.parquet as pq
import pytest

from tests.scale.support import table
from tests.service.support import refusal


@pytest.fixture
def folder(lake, tmp_path):
    """A folder in the lake with one table. There is another table in `tmp_path`, outside."""
    (folder := lake / tmp_path.name).mkdir()
    for path in (folder / "inside.parquet", tmp_path / "private.parquet"):
        pq.write_table(table(50), path)
    return folder


def register(client, path):
    return client.post("/datasets", json={"source": path.as_uri()})


@pytest.mark.parametrize(
    ("link", "target", "source"),
    [
        ("link.parquet", "private.parquet", "link.parquet"),
        ("link.parquet", "private.parquet", ""),
        ("link", "", "link/private.parquet"),
        ("link", "", "link/absent.parquet"),
        ("link", "", "link"),
        ("link", "", ""),
    ],
)
def test_a_link_does_not_lead_out(client, folder, tmp_path, link, target, source):
    (folder / link).symlink_to(tmp_path / target)
    assert "private" not in refusal(register(client, folder / source), 403, "source_not_allowed")


def test_a_link_within_the_prefix_is_followed_until_it_leads_out(client, folder, tmp_path):
    (link := folder / "latest.parquet").symlink_to("inside.parquet")
    request = {"formula": "y ~ z", "dataset_id": register(client, link).json()["id"]}
    assert client.post("/fit", json=request).status_code == 201
    # A move keeps the ETag, so this is also how a dataset of the first release may look.
    moved = (folder / "inside.parquet").rename(tmp_path / "moved.parquet")
    link.unlink()
    link.symlink_to(moved)
    refusal(client.post("/fit", json=request), 403, "source_not_allowed")


def test_links_that_lead_nowhere(client, folder):
    (folder / "self").symlink_to("self")
    refusal(register(client, folder / "self"), 404, "source_not_found")
    (folder / "self").unlink()
    (folder / "up").symlink_to(folder)
    refusal(register(client, folder), 422, "invalid_option")
