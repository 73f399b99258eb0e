"""The examples of the README and the guide run."""

import json
import re

import pytest

from tests.manual import Reader, blocks
from tests.servers import ROOT


@pytest.fixture
def reader(service, program, tmp_path):
    program("curl")
    return Reader(service, tmp_path)


def assert_shows_part_of(shown, whole):
    if isinstance(shown, dict):
        for key, value in shown.items():
            assert_shows_part_of(value, whole[key])
    elif isinstance(shown, list):
        for value, other in zip(shown, whole[: len(shown)], strict=True):
            assert_shows_part_of(value, other)
    elif isinstance(shown, str):
        assert shown in ("…", whole)
    else:
        assert shown == pytest.approx(whole, rel=5e-3)


def test_the_readme_shows_true_replies(reader):
    commands = [block for block in blocks("README.md", "sh") if block.startswith("curl")]
    for command, reply in zip(commands, blocks("README.md", "json"), strict=True):
        assert_shows_part_of(json.loads(reply), json.loads(reader.run(command)))


def test_the_guide(reader):
    reader.follow_the_guide()


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
