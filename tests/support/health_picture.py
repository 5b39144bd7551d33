"""Draws the README's picture of the health page. Run by scripts/health-picture."""

import contextlib
import tempfile
from pathlib import Path

from tests.support.browser import chromium
from tests.support.busy_month import BusyMonth
from tests.support.harness import Repository
from tests.support.programs import ROOT, clone
from tests.support.sandbox import Sandbox
from trunkwright.health import health

if __name__ == "__main__":
    with Sandbox() as sandbox, tempfile.TemporaryDirectory() as folder:
        repo, file = Repository(sandbox), Path(folder, "health.html")
        BusyMonth(repo, commits=90, jobs=27)
        with contextlib.chdir(clone(sandbox, Path(folder, "clone"))):
            health(repo.environment, format="html", output=file)
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1200, "height": 860})
            page.goto(file.as_uri())
            page.screenshot(path=ROOT / "docs/health.png")
