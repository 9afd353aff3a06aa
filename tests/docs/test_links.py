"""Every link of the manual leads somewhere, and every page can be found."""

import re
from urllib.parse import urlsplit

import pytest

from tests.support.pages import MANUAL, ROOT, Page

PAGES = [page for page in MANUAL if page.path.suffix == ".md"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.text, flags=re.M | re.S)


def links(page):
    """Each as a path and an anchor. Those to the web are left out."""
    targets = re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [
        ((page.path.parent / url.path).resolve() if url.path else page.path, url.fragment)
        for url in map(urlsplit, targets)
        if not url.scheme
    ]


def anchors(path):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(Page(path)), re.M)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_exist(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), path


def test_the_index_has_every_page():
    index = Page("docs/README.md")
    assert {*ROOT.glob("docs/*.md")} - {path for path, _ in links(index)} == {index.path}
