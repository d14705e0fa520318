"""How a function of `closeknit.ask` becomes a command of `closeknit ask`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from inspect import Signature, signature
from typing import TYPE_CHECKING, Annotated, Any

import typer

from closeknit.cli import progress, streams
from closeknit.cli.flags import Text, option, switch

if TYPE_CHECKING:
    from closeknit.models import Round

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Answer a planner's question.")

GangName = Annotated[Text, option("NAME", "A gang of the round.")]
Shape = Annotated[Text, option("[NAME=]PODSxGPUS[:LEVEL]", "Or one more gang: big=16x8:leaf.")]
MoveAny = Annotated[bool, switch("--move-any", "Take every running gang to be movable.")]

_FLAGS = {"count": "--nodes", "unit": "--free", "rack_size": "--rack-size", "duration": "--for"}
"""For the parameters that the command calls otherwise."""


class QuestionCall:
    """A function of `closeknit.ask`, with its arguments but the round."""

    def __init__(self, function: str, gang_flag: str = "--gang", **arguments: Any) -> None:
        self.function, self.flags, self.arguments = function, _FLAGS | {"gang": gang_flag}, arguments
        self.locating: AbstractContextManager[None] = nullcontext()
        """It gives a fault in an argument the file that this came from."""

    def answered(self, files: list[str], levels: Text, effort: int | None) -> tuple["Round", Any]:
        from closeknit.cli.loading import loaded
        from closeknit.models.errors import GangError, InputError

        with loaded(files, levels) as round:
            from closeknit import ask

            try:
                with self.locating, progress.bar() as advance:
                    function = getattr(ask, self.function)
                    return round, function(round, effort=effort, progress=advance, **self.arguments)
            except InputError as error:
                if error.file or isinstance(error, GangError):
                    raise
                name, *rest = map(str, error.place or [""])
                place = (self.flags.get(name, f"--{name}"), *rest[-1:]) if name else ()
                raise error.at(place) from None


def exit_if_interrupted(answer: Any) -> None:
    if answer.interrupted:
        streams.warn("interrupted, so this is what was found so far")
        raise typer.Exit(streams.INTERRUPTED)


def add_question(answer: Callable[..., None], make_call: Callable[..., QuestionCall]) -> None:
    """A command with the flags of `make_call`, and those of `answer`, which first takes that call."""
    own = signature(make_call).parameters
    _, files, *shared = signature(answer).parameters.values()

    def command(**given: Any) -> None:
        answer(make_call(**{name: given.pop(name) for name in own}), **given)

    vars(command)["__signature__"] = Signature([files, *own.values(), *shared])
    app.command(make_call.__name__, help=make_call.__doc__)(streams.reporting(command))
