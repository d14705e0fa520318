"""What the commands that reach a cluster share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

Kubeconfig = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="[default: $KUBECONFIG, the pod's ServiceAccount, or ~/.kube/config]"),
]
Context = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of the kubeconfig. [default: its current]")
]
SchedulerNames = Annotated[
    list[str] | None,
    typer.Option("--scheduler-name", metavar="NAME", help="Place the pods that name it. May be repeated."),
]
Levels = Annotated[
    str | None, typer.Option(metavar="LABEL,...", help="Node labels that make the network, widest first.")
]


def listed(*texts: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (part.strip() for text in texts for part in text.split(",")))))


@contextmanager
def refusals_as_errors() -> Iterator[None]:
    from closeknit.kube.client.errors import ApiError
    from closeknit.models import InputError

    try:
        yield
    except ApiError as error:
        raise InputError(f"the API server answers: {error}" if error.status else str(error)) from None
