import json

import click
import pytest
from click.testing import CliRunner

from rescorer.cli import options
from rescorer.cli.config import accept_config


def showing(name, kind=click.Command):
    @click.command(
        name, cls=kind, **({"invoke_without_command": True} if kind is click.Group else {})
    )
    @options.lattice()
    @options.scales
    @options.equivalents()
    @click.option("--mbr", is_flag=True)
    def command(**values):
        if not click.get_current_context().invoked_subcommand:
            click.echo(
                json.dumps({key: value for key, value in values.items() if value}, default=str)
            )

    return command


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    root = showing("rescore", click.Group)
    root.add_command(click.Group("lattice", [showing("best"), showing("prune")]))
    root.add_command(showing("decode"))
    accept_config(root)

    def invoke(text, arguments, encoding="utf-8"):
        (tmp_path / "c").write_bytes(text.encode(encoding))
        return CliRunner().invoke(root, arguments.split(), catch_exceptions=False)

    return invoke


LAYERS = (
    "lm-scale = 1\n[rescore]\nlm-scale = 2\n[lattice]\nlm_scale = 3\n[lattice.prune]\nlm-scale = 4"
)


@pytest.mark.parametrize(
    ("arguments", "scale"),
    [
        ("decode -C c", 1),
        ("-C c decode", 1),
        ("--config c", 2),
        ("lattice best -C c", 3),
        ("lattice -C c prune", 4),
        ("lattice prune --lm-scale 5 -C c", 5),
    ],
)
def test_the_nearest_setting_wins(run, arguments, scale):
    assert json.loads(run(LAYERS, arguments).output) == {"lm_scale": scale}


@pytest.mark.parametrize("arguments", ["-C c", "-C c lattice best"])
@pytest.mark.parametrize("pairs", ['[["O", "OH"]]', '["O", "OH"]'])
def test_values_of_every_kind_in_a_file_from_windows(run, arguments, pairs):
    text = f'\ufeff# note\r\n\r\nlattice = "é x"\r\n\tmbr = true # yes\r\nequivalent = {pairs}'
    expected = {"lattice": ["é x"], "mbr": True, "equivalents": [["O", "OH"]]}
    assert json.loads(run(text, arguments).output) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lm-scal = 3", "unknown key 'lm-scal'; did you mean lm-scale?"),
        ("[decod]\nmbr = true", "unknown table 'decod'; did you mean decode?"),
        ("[lattice.best]\nbeam = 1", "unknown key 'beam'"),
        ("lattice = dev", "is not TOML"),
        ("lm-scale = nan", "not valid"),
        ("lm-scale = true", "not valid"),
        ("words = ['a', 'b']", "not a list"),
        ("equivalent = 'O'", "not valid"),
        ("mbr = " + "[" * 5000, "is not TOML"),
    ],
    ids=lambda text: text[:20],
)
def test_faults_are_one_line_that_names_the_file(run, text, message):
    result = run(text, "decode -C c")
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert result.output.startswith("Error: c: ")
    assert message in result.output


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_file_from_notepad(run, encoding):
    result = run('lattice = "modèle"\r\n', "-C c", encoding)
    assert json.loads(result.stdout) == {"lattice": ["modèle"]}
