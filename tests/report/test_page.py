"""The page in a real browser. A script in a second page drives it, and writes what it saw."""

import json
import os
import re
import subprocess
import threading
from pathlib import Path

from tests.report.conftest import HOSTILE

FLAGS = """headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync
    disable-component-update allow-file-access-from-files enable-logging=stderr mute-audio
    autoplay-policy=no-user-gesture-required user-data-dir=profile"""
DRIVER = """<iframe src="report.html" width="1300" height="900"></iframe><script>
onload = async () => {
  const page = frames[0].document, seen = {};
  const find = (selector, text = "") =>
    [...page.querySelectorAll(selector)].find((each) => each.innerText.includes(text));
  const shown = (selector) => [...page.querySelectorAll(selector)]
    .filter((each) => each.checkVisibility())
    .map((each) => each.innerText.replace(/\\s+/g, " ").trim());
  find("[title^='f heard as s']").click();
  seen.cell = shown(".card");
  find("#word_pairs tbody tr", "onerror").click();
  seen.row = shown(".card h3");
  find("[data-view=Change]").click();
  seen.fewer = [...page.querySelectorAll(".fewer")].filter((cell) => cell.checkVisibility())
    .map((cell) => cell.title);
  seen.phones = shown("th[scope=row]");
  seen.utterances = shown(".utterances code");
  seen.markup = page.querySelectorAll("img, s, [src], [href]").length;
  seen.title = page.title;
  seen.overflows = page.body.scrollWidth > 1300;
  find("[title^='f heard as s']").click();
  const player = find("#player"), button = find(".card:not([hidden]) .play");
  const started = new Promise((done) => { player.onplaying = player.onerror = done; });
  button.click();
  await started;
  seen.sound = [player.duration, button.getAttribute("aria-pressed")];
  console.log("SEEN" + JSON.stringify(seen) + "END");
};
</script>"""


def drive(browser):
    Path("driver.html").write_text(DRIVER)
    flags = FLAGS.split() + ["no-sandbox"] * (os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags), Path("driver.html").resolve().as_uri()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(120, process.terminate)
        watchdog.start()
        logged = next((line for line in process.stderr if "CONSOLE" in line), "")
        watchdog.cancel()
        watchdog.join()
        process.terminate()
    assert "SEEN" in logged  # An error in either page would be logged first.
    return json.loads(re.search("SEEN(.*)END", logged)[1])


def test_the_page_works_and_labels_stay_text(confusions, peer):
    browser = peer("chromium")
    confusions("--baseline=before.trn", "--audio=wav", "--out=report.html")
    seen = drive(browser)
    duration, pressed = seen.pop("sound")
    assert 0.85 < duration < 1.1
    assert pressed == "true"
    assert seen == {
        "cell": ["f heard as s × 1 ann-1 FS M Before × 2 ann-1 FS MN ann-2 FS BP"],
        "row": [f"{HOSTILE} heard as <b> × 1", "Before × 0"],
        "fewer": ["m heard as n: 1 → 0", "f heard as s: 2 → 1", "b heard as p: 1 → 0"],
        "phones": ["iy", "eh", "m", "n", "f", "s", "p", "b", "<s>", "=a", ""],
        "utterances": ["ann-2", "ann-1", "bob-2", "bob-1"],
        "markup": 0,
        "title": "Confusions: after.ctm",
        "overflows": False,
    }
