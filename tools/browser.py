"""Chromium, driven by Playwright, for the tests and the benchmark of the confusion report."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

_QUIET = "gpu quic background-networking component-update sync"

_FOLLOW = """async (action) => {
  const next = (event) => new Promise((done) => addEventListener(event, done, { once: true }));
  const painted = () => new Promise((done) => requestAnimationFrame(() => scheduler.postTask(
    () => done((performance.now() - started) / 1000), { priority: "user-blocking" })));
  const [started, changed] = [performance.now(), next("hashchange")];
  if (typeof action === "string") location.hash = action;
  else action.click();
  await changed;
  const seconds = [await painted()];
  while (document.getElementById("views").ariaBusy === "true") await painted();
  return [...seconds, await painted()];
}"""


@contextmanager
def chromium(program: str) -> Iterator[Browser]:
    with sync_playwright() as driver:
        flags = [f"--disable-{name}" for name in _QUIET.split()]
        yield driver.chromium.launch(executable_path=program, args=flags)


def open_report(page: Page, path: Path, address: str = "") -> None:
    page.goto(path.resolve().as_uri() + address)
    page.wait_for_selector("body[data-ready]")


def follow(page: Page, action: object) -> list[float]:
    """Go to an address, or click an element's handle.

    Returns the seconds until the window shows the result, and until the rest of the page does.
    """
    return page.evaluate(_FOLLOW, action)
