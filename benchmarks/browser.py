"""The Chromium of this machine, driven by Playwright."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

INSTALL = "apt-get install chromium, or name yours in CHROMIUM"


def find() -> str:
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("CHROMIUM") or next(filter(shutil.which, names), names[0])


@contextmanager
def chromium() -> Iterator[Browser]:
    if not (path := shutil.which(find())):
        raise SystemExit(f"{find()} is missing: {INSTALL}")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser
