"""The page in a real browser."""

import csv
import json
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rescorer import report_confusions
from rescorer.evaluation.alignment import align
from rescorer.report.page import model
from tests.report.conftest import HOSTILE
from tests.report.task import write_task
from tools.browser import chromium, follow, open_report

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
NARROW = {"width": 380, "height": 700}

# Notes what is played: its seconds, and the times at which it is loud.
LISTENER = """const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, offset, duration) {
  const rate = this.buffer.sampleRate;
  const samples = this.buffer.getChannelData(0).subarray(offset * rate, (offset + duration) * rate);
  const isLoud = (sample) => Math.abs(sample) > 0.07;
  const counts = [samples.length, samples.findIndex(isLoud), samples.findLastIndex(isLoud)];
  played.resolve(counts.map((count) => count / rate));
  start.call(this, when, offset, duration);
};"""


@pytest.fixture(scope="module")
def browser(peer):
    with chromium(peer("chromium")) as found:
        yield found


@pytest.fixture
def page(browser):
    """No script fails, and nothing but the page itself is loaded."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.set_default_timeout(20_000)
    page.add_init_script(LISTENER)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: faults.append(message.text))
    is_own = re.compile(r"data:|blob:|file:.*\.html$").match
    page.on("request", lambda request: is_own(request.url) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("task")
    task = write_task(folder)
    report_confusions(
        *(folder / name for name in ("ref.trn", "after.ctm", "words.dic")),
        [folder / "report"],
        baseline=folder / "before.trn",
        audio=folder / "wav",
        lattice=folder / "lat",
    )
    return task, folder / "report"


@pytest.fixture
def task(made, page):
    """The random task, with its page open."""
    open_report(page, made[1] / "confusions.html")
    return made[0]


def click(page, selector):
    follow(page, page.locator(selector).first.element_handle())


def saved(page, title):
    page.wait_for_selector("#views[aria-busy=false]")
    with page.expect_download() as download:
        page.get_by_role("button", name=f"CSV of {title}", exact=True).click()
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def listed(page):
    return page.locator(".utterance h3 a").all_inner_texts()


def rows(page, table):
    page.wait_for_selector("#views[aria-busy=false]")
    return [text.split("\t") for text in page.locator(f"#{table} tbody tr").all_inner_texts()]


def played(page, button):
    page.evaluate("void (window.played = Promise.withResolvers(), setTimeout(played.resolve, 2e4))")
    button()
    return page.evaluate("played.promise")


def columns(reference, hypothesis):
    return align([reference], [hypothesis]).columns(0)


def test_the_tables_agree_with_the_json(made, task, page):
    data = json.loads((made[1] / "confusions.json").read_text())

    def values(table, *keys):
        return Counter(tuple(str(row.get(key, "")) for key in keys) for row in table)

    keys = "reference", "hypothesis", "count", "baseline"
    words = data["word_pairs"] + data["deleted_words"] + data["inserted_words"]
    assert values(saved(page, "Word errors"), *keys) == values(words, *keys)
    for title, table, group in (
        ("Word errors by speaker", "speakers", ["speaker", "words"]),
        ("Phone errors by context", "contexts", ["context", "phones"]),
    ):
        expected = values(data[table], *group, "substitutions", "deletions")
        assert values(saved(page, title), *group, "sub", "del") == expected
    keys = "count", "baseline", "NV", "PV", "FV", "PV+FV"
    assert values(saved(page, "Confused phones"), *keys) == values(data["phone_pairs"], *keys)
    causes = saved(page, "Was the right word in the lattice?")
    assert values(causes, "the right word is", "errors") == values(data["causes"], "cause", "count")
    matrix = np.array([[*row.values()][1:] for row in saved(page, "Phone confusions")], int)
    expected = np.array(data["phones"]["matrix"])
    assert matrix.tolist() == (expected * (1 - np.eye(len(expected), dtype=int))).tolist()


COUNTS = """() => [...document.querySelectorAll("#views td a")].flatMap((link) => {
  const heading = link.closest("table").rows[0].cells[link.closest("td").cellIndex].innerText;
  const isCount = /^[\\d,]+$/.test(link.innerText) && heading !== "phones";
  const isPhones = heading === "reference" && link.closest("tr").innerText.includes("phones");
  return isCount && !isPhones ? [[link.getAttribute("href"), link.innerText]] : [];
})"""


def test_each_count_leads_to_that_many_under_any_filter(task, page):
    draw, tried = random.Random(0), 0
    for _ in range(40):
        follow(page, "#start")
        for _ in range(3):
            by_table = {}
            for address, count in page.evaluate(COUNTS):
                keys = frozenset(re.findall(r"(\w+)=", address))
                by_table.setdefault(keys, []).append((address, count))
            address, count = draw.choice(draw.choice(list(by_table.values())))
            if not page.url.endswith(address):
                follow(page, address)
                assert count in page.inner_text("#status").split(), address
                tried += 1
    assert tried > 100


def test_a_speakers_row_leads_to_their_errors(task, page):
    page.locator("#speakers tbody tr", has_text="bob").locator("td").nth(4).click(
        position={"x": 2, "y": 1}
    )
    page.wait_for_selector(".chip")
    wrong = {name for name, u in task.items() if "bob" in name and u.reference != u.hypothesis}
    assert {row["utterance"] for row in saved(page, "utterances")} == wrong >= set(listed(page))
    assert len(rows(page, "speakers")) == 3
    errors = Counter(
        f"{ref or ''} {hyp or ''}"
        for name in wrong
        for ref, hyp in columns(task[name].reference, task[name].hypothesis)
        if ref != hyp
    )
    table = saved(page, "Word errors")
    assert (
        +Counter({f"{r['reference']} {r['hypothesis']}": int(r["count"]) for r in table}) == errors
    )


def test_words_that_were_right_and_are_now_wrong(task, page):
    broken, names = Counter(), {}
    for name, u in task.items():
        now, before = (
            [c for c in columns(u.reference, h) if c[0]] for h in (u.hypothesis, u.baseline)
        )
        for (ref, hyp), (_, old) in zip(now, before, strict=True):
            if old == ref != hyp:
                broken[ref, hyp or ""] += 1
                names.setdefault((ref, hyp or "∅"), set()).add(name)
    table = saved(page, "Words that were right and are now wrong")
    assert {(row["reference"], row["hypothesis"]): int(row["count"]) for row in table} == broken
    first = tuple(rows(page, "now-wrong")[0][:2])
    click(page, "#now-wrong tbody a")
    assert set(listed(page)) == names[tuple(text.strip() for text in first)]


def search(page, text):
    page.fill("#search", text)
    page.wait_for_selector(f".chip:text-is('search: {text}')")


def test_a_search_by_name_shows_three_aligned_rows(task, page):
    for name in ("bob-04", "cyd-59"):
        search(page, name.upper())
        assert listed(page) == [name]
        shown = [text.split("\n")[:3] for text in page.locator(".column").all_inner_texts()]
        assert shown[0] == ["ref", "base", "hyp"]
        lines = [[word for word in line if word != "∅"] for line in zip(*shown[1:], strict=True)]
        assert lines == list(task[name][:3])
        pairs = [(ref, hyp) for ref, _, hyp in shown[1:] if {ref, hyp} != {"∅"}]
        expected = columns(task[name].reference, task[name].hypothesis)
        assert pairs == [(ref or "∅", hyp or "∅") for ref, hyp in expected]


@pytest.mark.parametrize("text", ["n", "été", "six f", "e\u0301te\u0301 e"])
def test_a_search_by_words(task, page, text):
    search(page, text)
    phrase = f" {text.upper().replace('E\u0301', 'É')} "
    found = {n for n, u in task.items() if any(phrase in f" {' '.join(ws)} " for ws in u[:3])}
    assert found
    assert {row["utterance"] for row in saved(page, "utterances")} == found


def test_sorting_the_address_and_going_back(task, page, made):
    click(page, "#word-errors th a:text-is('reference')")
    click(page, "#word-errors a.more")
    table = rows(page, "word-errors")
    labels = [row[0].strip().replace("∅", "").lower() for row in table]
    assert len(table) > 20
    assert labels == sorted(labels)
    link = page.locator("#word-errors tbody tr").nth(19).locator("a").first
    link.focus()
    page.evaluate("document.getElementById('list').scrollTop = 300")
    place, address = link.bounding_box(), page.url
    follow(page, link.element_handle())
    assert link.bounding_box()["y"] == pytest.approx(place["y"], abs=1)
    assert page.evaluate("document.getElementById('list').scrollTop") == 0
    page.evaluate("scrollTo(0, 0)")
    page.go_back()
    page.wait_for_selector(".chip", state="detached")
    assert rows(page, "word-errors") == table
    assert link.bounding_box() == pytest.approx(place, abs=1)
    assert page.evaluate("document.getElementById('list').scrollTop") == 300
    assert link.evaluate("link => link === document.activeElement")
    page.goto("about:blank")
    open_report(page, made[1] / "confusions.html", "#" + address.partition("#")[2])
    assert rows(page, "word-errors") == table


def test_any_address_draws_a_page(task, page):
    keys = "q speaker outcome kind reference cause from phone as context of words map threshold"
    for value in ("", "constructor", "-1"):
        for key in (*keys.split(), "sort.speakers", "rows.utterances", "sort.utterances"):
            follow(page, f"#{key}={value}")
            assert re.match(r"\d+ \w", page.inner_text("#status"))


def test_confidences(task, page):
    words = []
    for u in task.values():
        right = [ref == hyp for ref, hyp in columns(u.reference, u.hypothesis) if hyp]
        words += zip(u.confidences, right, strict=True)
    sure, right = map(np.array, zip(*words, strict=True))
    page.fill("#thresholds input", "0.57")
    page.keyboard.press("Enter")
    page.wait_for_selector("#thresholds a:text-is('0.57')")
    for row in saved(page, "What a threshold catches"):
        below = sure < float(row["below"])
        assert float(row["% of errors"]) == pytest.approx(100 * below[~right].mean(), abs=1e-3)
        assert float(row["% of right"]) == pytest.approx(100 * below[right].mean(), abs=1e-3)
    bins = np.minimum(np.rint(100 * sure) // 10, 9)
    for number, row in enumerate(saved(page, "Calibration of the confidences")):
        assert float(row["mean %"]) == pytest.approx(100 * sure[bins == number].mean(), abs=0.02)
        assert float(row["right %"]) == pytest.approx(100 * right[bins == number].mean(), abs=1e-3)


def test_each_error_has_its_cause(task, page):
    click(page, "#deciders a:text-is('acoustic')")
    lines = page.locator(".causes li").all_inner_texts()
    assert lines
    assert all(
        re.search(r"in the lattice; decided by acoustic .*acoustic \+[246]\.0", x) for x in lines
    )


def test_the_keyboard(task, page):
    def focus():
        return page.evaluate("import('#grid').then((grid) => grid.focusKey())")

    for _ in range(2):
        page.keyboard.press("Tab")
    assert focus() == "summary 1 0"
    for _ in range(8):
        page.keyboard.press("Tab")
    table, row, column = focus().split()
    assert table == "matrix"
    for key in ("ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert focus() == f"matrix {int(row) + 1} {int(column) + 2}"
    for key in ("ArrowLeft", "ArrowLeft", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector(".heat [aria-selected]")
    assert focus() == f"matrix {row} {column}"
    page.keyboard.press("/")
    assert focus() == "search"


def test_a_narrow_window_shows_the_cell_and_its_examples(task, page):
    page.set_viewport_size(NARROW)
    page.locator(".heat td a").last.focus()
    page.keyboard.press("Enter")
    page.wait_for_selector(".heat [aria-selected]")
    cell, panel, first = (
        page.locator(s).first.bounding_box() for s in (":focus", "aside", ".aligned")
    )
    assert 0 <= cell["y"] <= panel["y"] - cell["height"]
    assert 0 <= cell["x"] <= NARROW["width"] - cell["width"]
    assert panel["y"] < first["y"] < NARROW["height"] - 60
    assert page.evaluate("document.documentElement.scrollWidth") == NARROW["width"]


def test_print_has_whole_tables_and_colour(task, page):
    count = len(saved(page, "Word errors"))
    assert len(rows(page, "word-errors")) < count
    page.emulate_media(media="print")
    page.wait_for_selector("#word-errors .more", state="detached")
    assert len(rows(page, "word-errors")) == count
    assert len(listed(page)) == len(task)
    style = page.locator(".heat .more").first.evaluate(
        "cell => getComputedStyle(cell).printColorAdjust"
    )
    assert style == "exact"


@pytest.mark.skipif(not AXE.exists(), reason="needs axe-core; run npm ci")
@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("size", [NARROW, {"width": 1400, "height": 900}], ids=["narrow", "wide"])
def test_axe_finds_nothing_serious(task, page, scheme, size):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size(size)
    page.evaluate(AXE.read_text())
    for address in ("#map=change&q=six", "#speaker=bob&words=wrong"):
        follow(page, address)
        found = page.evaluate("axe.run().then((result) => result.violations)")
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []


def test_labels_stay_text(confusions, page):
    Path("after.ctm").rename("<i>.ctm")
    confusions("--hyp=<i>.ctm", "--baseline=before.trn", "--audio=wav", "--out=r.html")
    open_report(page, Path("r.html"))
    click(page, "#word-errors a:has-text('onerror')")
    assert page.locator(".chip").first.inner_text() == f"{HOSTILE} → <b>"
    assert page.locator("img, s, [src], #views b, header code i").count() == 0
    assert page.title() == "Confusions: <i>.ctm"
    assert saved(page, "utterances")[0]["reference"] == f"'=A1 {HOSTILE}"


def test_the_summary(confusions, page):
    confusions("--baseline=before.trn", "-e", "M", "N", "--out=r.html")
    open_report(page, Path("r.html"))
    text = " ".join(page.inner_text("header").split())
    assert (
        "--hyp after.ctm --baseline before.trn --dict words.dic --weights hresults -e M N" in text
    )
    assert "Word error 37.5% → 50.0% 4 in 8; the baseline has 3" in text
    assert "Against the baseline: too little evidence to tell" in text


def test_phones_are_not_called_words(cli, tmp_path, page):
    (tmp_path / "ref").write_text("sil F AA1 (u)")
    (tmp_path / "hyp").write_text("s aa sp (u)")
    files = (f"--{name}={tmp_path / name}" for name in ("ref", "hyp"))
    cli(
        "confusions",
        *files,
        "--phones",
        "--baseline",
        tmp_path / "ref",
        "--out",
        tmp_path / "r.html",
    )
    open_report(page, tmp_path / "r.html")
    assert page.inner_text("#status") == "1 phone error in 1 utterance of 2 phones"
    assert "word" not in page.inner_text("body").replace(str(tmp_path), "").lower()


@pytest.mark.parametrize("text", ["F (u)", "(u)"])
def test_a_perfect_system_gets_a_page(confusions, page, text):
    Path("same.trn").write_text(text)
    confusions("--ref=same.trn", "--hyp=same.trn", "--baseline=same.trn", "--out=r.html")
    open_report(page, Path("r.html"))
    assert "There are no errors." in page.inner_text("header")
    assert listed(page) == ["u"]


def test_past_its_size_the_page_says_what_it_left_out(confusions, page, monkeypatch):
    monkeypatch.setattr(model, "MAX_UTTERANCES", 2)
    confusions("--baseline=before.trn", "--audio=wav", "--out=r.html")
    open_report(page, Path("r.html"))
    assert "of all 4 utterances. All below is of 2 of them" in " ".join(
        page.inner_text("header").split()
    )
    assert listed(page) == ["ann-1", "bob-1"]
    assert page.inner_text("#status").startswith("2 word errors and 2 phone errors in")


def test_a_clip_holds_the_run_of_errors_and_the_right_words_around_it(confusions, page):
    """The wrong word's own time, 1.1 to 1.2 s, misses the sound."""
    Path("ref.trn").write_text("E M F F N E (ann-1)\n")
    timed = ("0 0.2 E", "0.2 0.2 M", "1.1 0.1 S", "1.3 0.3 N", "1.6 1 E")
    Path("after.ctm").write_text("".join(f"ann-1 1 {word}\n" for word in timed))
    for minutes, whole in ((1, "play"), (0.03, "play absent")):
        confusions("--audio=wav", f"--audio-minutes={minutes}", f"--out={minutes}.html")
        open_report(page, Path(f"{minutes}.html"))
        assert played(page, page.locator(".aligned .play").click) == pytest.approx(
            [1.4, 0.3, 0.8], abs=0.02
        )
        assert page.get_attribute("h3 .play", "class") == whole


def test_past_the_budget_the_page_says_why_and_plays_the_users_file(confusions, page):
    sound, rate = soundfile.read("wav/ann-1.wav")
    soundfile.write(
        "wav/call.wav", np.stack([np.full(96_000, 0.2), np.append(0 * sound, sound)], 1), rate
    )
    Path("data").mkdir()
    Path("data/wav.scp").write_text("call wav/call.wav\n")
    Path("data/segments").write_text("ann-1 call 3.0 6.0 1\n")
    Path("ref.trn").write_text("F M (ann-1)\n")
    confusions("--audio=data", "--audio-minutes=0", "--out=r.html")
    open_report(page, Path("r.html"))
    page.click(".aligned .play")
    page.wait_for_selector("dialog[open]")
    assert "holds 0 min of audio" in page.inner_text("#reason")
    assert page.inner_text("#place") == "wav/call.wav, channel 2, from 3.00 s to 4.50 s"
    found = played(page, lambda: page.set_input_files("[webkitdirectory]", "wav"))
    assert found == pytest.approx([1.5, 0.5, 1.0], abs=0.02)


def test_bad_audio_costs_only_its_clips(confusions, page):
    Path("wav/ann-1.wav").unlink()
    Path("wav/bob-1.wav").write_text("not audio")
    result = confusions("--audio=wav", "--out=r.html")
    assert result.stderr.startswith("Utterances without clips: 2 (ann-1, bob-1). wav: has no audio")
    open_report(page, Path("r.html"))
    assert played(page, page.get_by_title("Play ann-2").click) == pytest.approx(
        [3, 0.5, 1], abs=0.06
    )
    page.get_by_title("Play bob-1").first.click()
    assert "cannot be decoded as audio" in page.wait_for_selector("dialog[open]").inner_text()
