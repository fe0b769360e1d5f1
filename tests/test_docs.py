"""The manual's commands and examples run, on a toy task under the names that the pages use."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from rescorer import save_model, train
from rescorer.cli import main
from tests import toy

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NEEDS_MORE = ("an4", "$", "--scheduler", "data/", "dask_jobqueue", "decoder.start_utt", "vosk")
"""A corpus, a shell, a cluster or another recognizer. Such commands are only parsed."""


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def commands(page):
    lines = "".join(blocks(page, "sh", "text")).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("rescore ")]


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("task")
    for part, home, seeds in (
        ("train", None, range(30)),
        ("dev", "dev", range(100, 108)),
        ("test", "lattices", range(200, 203)),
    ):
        written = toy.write_corpus(folder / "wav", seeds)
        (written / "ref.trn").rename(folder / f"{part}.trn")
        for lattice in list(written.glob("*.lat")):
            (folder / (home or "unused")).mkdir(exist_ok=True)
            lattice.rename(folder / (home or "unused") / lattice.name)
    for name in ("task.dic", "dict"):
        shutil.copy(folder / "wav/toy.dic", folder / name)
    for source, name in (("lattices/spk2-200.lat", "in.lat"), ("wav/spk2-200.wav", "in.wav")):
        shutil.copy(folder / source, folder / name)
    model = train(folder / "wav", folder / "train.trn", folder / "task.dic").model
    save_model(model, folder / "task.model")
    return folder


@pytest.fixture
def workspace(task, tmp_path, monkeypatch):
    shutil.copytree(task, tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "grammars", tmp_path / "grammars")
    monkeypatch.chdir(tmp_path)


def keep_one_recording():
    shutil.rmtree("wav")
    Path("wav").mkdir()
    shutil.copy(ROOT / "lattices/austen-0880.flac", "wav/one.wav")


def parse(arguments):
    command, name = main, "rescore"
    while isinstance(command, click.Group) and arguments and not arguments[0].startswith("-"):
        name, *arguments = arguments
        command = command.get_command(None, name)
    command.make_parser(click.Context(command)).parse_args(arguments)


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda page: page.name)
def test_commands(page, workspace, cli):
    if page.name == "README.md":
        shutil.copytree(ROOT / "lattices", "lattices", dirs_exist_ok=True)
    if page.name == "decoding.md":
        keep_one_recording()
    if page.name in ("scoring.md", "confusions.md"):
        outputs = "--out", "rescored", "-i", "rescored.ctm"
        cli("--lattice", "dev", "--audio", "wav", "--model", "task.model", *outputs)
        cli("lattice", "best", "--lattice", "dev", "-i", "first-pass.trn")
        shutil.copy("dev.trn", "test.trn")
    for line in commands(page):
        arguments = shlex.split(line, comments=True)[1:]
        if any(sign in line for sign in NEEDS_MORE):
            parse(arguments)
        else:
            result = cli(*arguments)
            assert result.exit_code == 0, f"{line}\n{result.stderr}"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python")], ids=lambda page: page.name
)
def test_examples_raise_nothing(page, workspace):
    if page.name == "decoding.md":
        keep_one_recording()
    names = {"__name__": __name__}
    for text in blocks(page, "python"):
        code = compile(text, page.name, "exec")
        if not any(sign in text for sign in NEEDS_MORE):
            exec(code, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
