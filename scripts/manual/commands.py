"""docs/reference/commands.md, from the click tree."""

import inspect
import re
from collections.abc import Iterator

import click

from outl_fs.cli.app import command_name, shared_options
from outl_fs.cli.examples import examples_of
from outl_fs.cli.main import EXIT_CODES, SECTIONS
from scripts.manual.markdown import document, paragraph, table
from scripts.manual.tree import name_of, walk

_SHARED = {option.name for option in shared_options()}


def page() -> str:
    top, *others = (context for context in walk() if not context.command.hidden)
    blocks = [
        paragraph(
            "`outl` and `outl-fs` are one program. Every command takes `-w` and `--json`, and "
            "`--help` or `outl help COMMAND` shows what is said of it here. In the examples, `ID` "
            "stands for a block's id and `KEY` for a member's key."
        )
    ]
    for title, section in SECTIONS.items():
        rows = [(f"[`{name}`](#outl-{name})", _marked_up(does)) for name, does in section.items()]
        blocks.append(table([title, "What each does"], rows))
    blocks += [_flags(top, top.command.params), table(["Exit code", "Meaning"], EXIT_CODES)]
    return document("Commands", [*blocks, *(block for each in others for block in _section(each))])


def _section(context: click.Context) -> Iterator[str]:
    command, name = context.command, name_of(context)
    own = [each for each in command.params if each.name not in _SHARED]
    arguments = [each.make_metavar(context) for each in own if isinstance(each, click.Argument)]
    usage = " ".join([name, *arguments])
    is_top = name.count(" ") == 1
    if is_top:
        yield f"## {name}"
    lead = "" if is_top and isinstance(command, click.Group) else f"**`{usage}`**\n"
    first, *rest = _prose(command.help) or [""]
    yield lead + first
    yield from rest
    if flags := _flags(context, own):
        yield flags
    yield from _prose(command.epilog)
    if not isinstance(command, click.Group):
        lines = (f"# {does}\n{line}\n" for does, line in examples_of(command_name(context)))
        yield f"```sh\n{''.join(lines)}```"


def _prose(text: str | None) -> list[str]:
    """As in --help, a paragraph that starts with a backspace keeps its lines."""
    parts = filter(None, inspect.cleandoc(text or "").split("\n\n"))
    return [
        f"```text{part[1:]}\n```" if part.startswith("\b") else paragraph(_marked_up(part))
        for part in parts
    ]


def _marked_up(text: str) -> str:
    """Flags and variables become code, unless they already are."""
    pattern = r"(`[^`]*`)|(?<![\w-])(--?[a-z][a-z-]*|\$[A-Z_]+)"
    return re.sub(pattern, lambda match: match[1] or f"`{match[2]}`", text)


def _flags(context: click.Context, parameters: list[click.Parameter]) -> str:
    options = [each for each in parameters if isinstance(each, click.Option) and not each.hidden]
    rows = [(_spelling(context, option), _meaning(option)) for option in options]
    return table(["Flag", "Meaning"], rows) if rows else ""


def _spelling(context: click.Context, option: click.Option) -> str:
    value = "" if option.is_flag else f" {option.make_metavar(context)}"
    return f"`{', '.join([*option.opts, *option.secondary_opts])}{value}`"


def _meaning(option: click.Option) -> str:
    said = _marked_up(option.help or "")
    is_default_unsaid = type(option.default) in (str, int, float) and "Default" not in said
    notes = (
        f"Default: {option.default}." if is_default_unsaid else "",
        "Required." if option.required else "",
        "May be repeated." if option.multiple else "",
    )
    return " ".join(filter(None, (said, *notes)))
