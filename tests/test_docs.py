import re
import runpy

import pytest

from slidetrial import bundle
from slidetrial.study.load import load_study

DOCS = bundle.ROOT / "docs"
PAGES = [bundle.ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def test_the_reference_page_and_the_schema_follow_the_protocol():
    for name, text in runpy.run_path(str(DOCS / "generate.py"))["files"]().items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, "Run python docs/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        text = (page.parent / file if file else page).read_text(encoding="utf-8")
        headings = [
            re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in re.findall(r"^#+ (.*)", text, re.M)
        ]
        assert anchor in ("", *headings), f"{file}#{anchor}"


def test_the_readmes_study_is_valid(write_study):
    (protocol,) = re.findall(r"```yaml\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.S)
    assert len(load_study(write_study(protocol)).criteria) == 2
