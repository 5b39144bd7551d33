"""Chromium, which can reach no host."""

import contextlib
import os
import shutil

from playwright.sync_api import sync_playwright

from tests.support.programs import unavailable

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-quic",
)


@contextlib.contextmanager
def chromium():
    found = (shutil.which(name) for name in _NAMES)
    path = (
        os.environ.get("CHROMIUM")
        or next(filter(None, found), None)
        or unavailable("Chromium")
    )
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_OFFLINE) as browser,
    ):
        yield browser
