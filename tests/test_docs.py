"""The manual's links lead somewhere, and its two languages keep the same shape."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = sorted(path.relative_to(ROOT).as_posix() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
ONLY_IN_ENGLISH = {"docs/architecture.md", "docs/host-facts.md", "docs/performance.md"}
TWINS = {"README.md": "README.zh.md"} | {
    page: page.replace("docs/", "docs/zh/")
    for page in PAGES
    if Path(page).parent == Path("docs") and page not in ONLY_IN_ENGLISH
}


def tokens(page, *kinds):
    blocks = MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ())) if token.type in kinds]


def anchors(page):
    """As GitHub makes them: a heading in lower case, without punctuation, and with hyphens for spaces."""
    found = tokens(page, "heading_open", "inline")
    titles = [found[place + 1].content for place, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each link and image that stays in the repository."""
    for token in tokens(page, "link_open", "image"):
        url = urlsplit(unquote(token.attrs.get("href") or token.attrs["src"]))
        if not url.scheme:
            yield ((ROOT / page).parent / url.path if url.path else ROOT / page).resolve(), url.fragment


@pytest.mark.parametrize("page", PAGES)
def test_every_link_resolves(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken, f"{page} links to what does not exist: {broken}"


@pytest.mark.parametrize(("english", "chinese"), TWINS.items())
def test_a_chinese_page_has_the_shape_of_its_twin(english, chinese):
    def in_both(kind):
        return tokens(english, kind), tokens(chinese, kind)

    en, zh = ([heading.tag for heading in headings] for headings in in_both("heading_open"))
    assert en == zh, f"{english} has the headings {en}, and {chinese} has {zh}"
    en, zh = map(len, in_both("tr_open"))
    assert en == zh, f"{english} has {en} table rows, and {chinese} has {zh}"
    en, zh = ({span.content for span in spans} for spans in in_both("code_inline"))
    assert en == zh, f"Code only in {english}: {sorted(en - zh)}; only in {chinese}: {sorted(zh - en)}"


@pytest.mark.parametrize(("english", "chinese"), TWINS.items())
def test_twins_link_to_each_other(english, chinese):
    for page, twin in (english, chinese), (chinese, english):
        assert ((ROOT / twin).resolve(), "") in links(page), f"{page} has no link to {twin}"
