"""Headless Chromium, and how a person points at the live view."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.rigs.live import PATIENCE_SECONDS

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def open_page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE_SECONDS * 500)
    errors, hosts = [], set()
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page()
        tab.set_default_timeout(PATIENCE_SECONDS * 500)
        tab.on("pageerror", lambda error: errors.append(error.stack))
        tab.on("request", lambda request: hosts.add(re.split("[/:]", request.url)[3]))
        yield tab
    assert (errors, hosts) == ([], {"127.0.0.1"})


def press(page, name):
    page.get_by_role("button", name=name).click()


def pointing(page, kind, low, high):
    """From floor points to the screen, by a drawn shape whose corners are known."""
    expect(page.locator(selector := f"#stage .{kind} .line")).to_have_count(1)
    left, top, width, height = page.evaluate(
        """(selector) => {
            const line = document.querySelector(selector);
            const [box, stage] = [line.getBBox(), line.ownerSVGElement.getBoundingClientRect()];
            return [stage.x + box.x, stage.y + box.y, box.width, box.height];
        }""",
        selector,
    )
    return lambda x, y: (
        left + width * (x - low[0]) / (high[0] - low[0]),
        top + height * (high[1] - y) / (high[1] - low[1]),
    )
