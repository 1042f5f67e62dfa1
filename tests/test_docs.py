"""Runs each page's Python blocks and `synthseg` commands in order, in an empty folder, with training cut short."""

import re
import shlex
from pathlib import Path

import pytest

from napari_synthseg.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|toml)(?: (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, briefly):
    monkeypatch.chdir(tmp_path)
    names = {}
    with briefly(8):
        for language, file, text in BLOCK.findall(page.read_text(encoding="utf-8")):
            if file:
                Path(file).write_text(text, encoding="utf-8")
            elif language == "python":
                exec(compile(text, page.name, "exec"), names)
            elif language == "sh":
                for line in text.replace("\\\n", "").splitlines():
                    if line.startswith("synthseg ") and not line.startswith("synthseg gui"):
                        assert not app(shlex.split(line, comments=True)[1:], standalone_mode=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
