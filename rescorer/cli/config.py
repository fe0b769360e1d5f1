"""`--config FILE`: defaults for options, from a TOML file.

A key is an option's long name. At the top it serves every command that has the option; in a
table such as `[decode]` or `[lattice.prune]` it serves that command; in `[rescore]`, the main job.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
lazy import difflib
lazy import tomllib

import click

from rescorer.cli.options import file
from rescorer.core.errors import RescoreError
lazy from rescorer.formats.files import read_text

MAIN_JOB = "rescore"
_SETTINGS = "rescorer.config"


def accept_config(command: click.Command) -> click.Command:
    """Give `-C/--config` to a command, and to those that it holds. Returns the command."""
    if not any(parameter.name == "config" for parameter in command.params):
        # An empty map keeps click from taking the main job's `lattice` value for the subcommand's.
        command.context_settings = {**command.context_settings, "default_map": {}}
        file(
            "-C",
            "--config",
            is_eager=True,
            expose_value=False,
            callback=_apply,
            help="Take defaults for these options from a TOML file.",
        )(command)
        for subcommand in getattr(command, "commands", {}).values():
            accept_config(subcommand)
    return command


def _apply(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Set this command's defaults, from its own file and from one given before the subcommand."""
    files = ctx.meta.setdefault(_SETTINGS, [])
    if path is not None:
        try:
            files.append(_read(path, ctx.find_root()))
        except RescoreError as error:
            raise click.ClickException(str(error)) from None
    tables = ctx.command_path.removeprefix(ctx.find_root().command_path).split()
    options, defaults = _options(ctx.command), {}
    for settings in files:
        for table in [None, *(tables or [MAIN_JOB])]:
            settings = settings if table is None else settings.get(table)
            if not isinstance(settings, dict):
                break
            for key, value in settings.items():
                if (option := options.get(_option_name(key))) and not isinstance(value, dict):
                    defaults[option.name or ""] = _as_arguments(value, option)
    ctx.default_map = defaults


def _read(path: Path, root: click.Context) -> dict[str, Any]:
    try:
        settings = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise RescoreError(
            f'is not TOML: {error}; write lines such as lm-scale = 12 or lm = "en-us"', path
        ) from None
    _check(settings, root.command, root, path)
    return settings


def _check(table: dict[str, Any], command: click.Command, ctx: click.Context, path: Path) -> None:
    """Refuse a key or a table that no command would use, and a value that none could take."""
    subcommands = _subcommands(command, ctx)
    if command is ctx.command:
        subcommands[MAIN_JOB] = click.Command(MAIN_JOB, params=command.params)
    options: dict[str, list[click.Option]] = {}
    for each in _family(command, ctx):
        for name, option in _options(each).items():
            options.setdefault(name, []).append(option)
    for key, value in table.items():
        is_table = isinstance(value, dict)
        known = subcommands if is_table else options
        if (name := key if is_table else _option_name(key)) not in known:
            close = difflib.get_close_matches(name.lower(), known, n=1)
            remedy = f"did you mean {close[0]}?" if close else "see --help for the names"
            raise RescoreError(f"unknown {'table' if is_table else 'key'} {key!r}; {remedy}", path)
        if is_table:
            _check(value, subcommands[name], ctx, path)
        elif all(faults := [_fault(value, option, ctx) for option in options[name]]):
            raise RescoreError(f"{key} = {value!r} is not valid: {faults[0]}", path)


def _fault(value: Any, option: click.Option, ctx: click.Context) -> str | None:
    if isinstance(value, list) and option.nargs == 1 and not option.multiple:
        return "give one value, not a list"
    try:
        option.type_cast_value(ctx, _as_arguments(value, option))
    except click.BadParameter as error:
        return error.message
    return None


def _as_arguments(value: Any, option: click.Option) -> Any:
    """Make a value the text of a command line, so that click checks both alike."""

    def text(item: Any, depth: int) -> Any:
        if not depth:
            return str(item)
        return [text(each, depth - 1) for each in (item if isinstance(item, list) else [item])]

    if option.multiple and option.nargs > 1 and isinstance(value, list) and value:
        value = value if isinstance(value[0], list) else [value]
    return text(value, option.multiple + (option.nargs > 1))


def _option_name(key: str) -> str:
    return key.replace("_", "-")


def _options(command: click.Command) -> dict[str, click.Option]:
    return {
        flag.removeprefix("--"): parameter
        for parameter in command.params
        if isinstance(parameter, click.Option) and not parameter.is_eager
        for flag in parameter.opts
        if flag.startswith("--")
    }


def _subcommands(command: click.Command, ctx: click.Context) -> dict[str, click.Command]:
    if not isinstance(command, click.Group):
        return {}
    found = {name: command.get_command(ctx, name) for name in command.list_commands(ctx)}
    return {name: subcommand for name, subcommand in found.items() if subcommand}


def _family(command: click.Command, ctx: click.Context) -> Iterator[click.Command]:
    yield command
    for subcommand in _subcommands(command, ctx).values():
        yield from _family(subcommand, ctx)
