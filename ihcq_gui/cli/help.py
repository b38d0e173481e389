"""How `--help` is laid out."""

from itertools import groupby
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup


class Command(TyperCommand):
    """Shows arguments as their `metavar` spells them, without Typer's braces and Python types."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(name for name, _ in self._arguments()), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = (each for each in self.get_params(ctx) if not isinstance(each, TyperArgument))
        for title, rows in (
            ("Arguments", [(name.strip("[]"), text) for name, text in self._arguments()]),
            ("Options", [row for each in options if (row := each.get_help_record(ctx))]),
        ):
            with formatter.section(title):
                formatter.write_dl(rows)

    def _arguments(self) -> list[tuple[str, str]]:
        return [
            (str(each.metavar) if each.required else f"[{each.metavar}]", each.help or "")
            for each in self.params
            if isinstance(each, TyperArgument)
        ]


class Overview(TyperGroup):
    """Lists the commands under their headings, each with its whole first line."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        commands: dict[str, Any] = dict(self.commands)
        width = max(map(len, commands))
        for title, names in groupby(commands, lambda name: commands[name].rich_help_panel):
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), commands[name].help.splitlines()[0]) for name in names]
                )
