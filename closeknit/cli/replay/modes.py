"""`simulate` replays under placers or under policies. Each has its own flags, which say which it is."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand

from closeknit.cli import streams
from closeknit.cli.replay import sweeps
from closeknit.cli.replay.policies import simulate_policies

_DECISIVE = ("-p", "--policy", "--throughputs-file", "--gavel-compatible")


@cache
def under_policies() -> Any:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command("simulate")(streams.reporting(simulate_policies))
    return typer.main.get_command(app)


def _flags(command: Any) -> set[str]:
    return {name for parameter in command.params for name in parameter.opts}


class Simulate(TyperCommand):
    def make_context(self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any) -> Any:
        if self._are_for_policies(args):
            return under_policies().make_context(info_name, args, parent, **extra)
        return super().make_context(info_name, args, parent, **extra)

    def _are_for_policies(self, args: list[str]) -> bool:
        """Gavel's command line needs no `-p`, so a cluster of counts also says so, as do its spellings."""
        words = [word for arg in args for word in (arg.split("=", 1) if arg.startswith("--") else [arg])]
        named = {word if word.startswith("--") else word[:2] for word in words}
        clusters = (value for name, value in pairwise(words) if name in ("-c", "--cluster"))
        counts = any(
            re.fullmatch(r"[^/\\]*[:=][^/\\]*", one) and not Path(one[:255]).exists() for one in clusters
        )
        own = named & (_flags(under_policies()) - _flags(self) | sweeps.FLAGS)
        # With a cluster of files, a flag that is merely out of place must not turn placers into FIFO.
        if named & {"-c", "--cluster"}:
            own = {name for name in own if name in _DECISIVE or "_" in name}
        return counts or bool(own)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        super().format_options(ctx, formatter)
        with formatter.section("Options with --policy, which shares out GPUs of several types in rounds"):
            formatter.write_dl([option.get_help_record(ctx) for option in under_policies().params])
