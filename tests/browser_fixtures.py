"""A real Chromium, with no network. Tests that use it are marked `browser`."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

_OFFLINE = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
]  # fmt: skip


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("FACEAGE_TEST_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=_OFFLINE)


@contextmanager
def opened(browser, html):
    """The page, alone in an empty folder. It fails on any console message, error, dialog, request or broken picture."""
    with tempfile.TemporaryDirectory() as folder, browser.new_page(viewport={"width": 1280, "height": 900}) as page:
        file, faults = Path(folder) / "report.html", []
        file.write_bytes(html)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda request: request.url == file.as_uri() or faults.append(request))
        page.goto(file.as_uri())
        yield page
        page.evaluate("Promise.all([...document.images].map(image => image.decode()))")
        assert not faults


@pytest.fixture(scope="module")
def browser():
    """Module scope only: Playwright keeps an event loop running in this thread, which other tests would meet."""
    with chromium() as started:
        yield started
