"""What the commands that reach a cluster share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from closeknit.cli.flags import Text, Texts, option, refusal

Kubeconfig = Annotated[
    Path | None, option("FILE", "[default: $KUBECONFIG, the pod's ServiceAccount, or ~/.kube/config]")
]
Context = Annotated[Text, option("NAME", "Of the kubeconfig. [default: its current]")]
_NAMES = (
    "Place the pods that name it. May be repeated, and replaces the default. "
    "[default: closeknit; all for --shadow; the binder's for snapshot]"
)
SchedulerNames = Annotated[Texts, option("NAME", _NAMES, "--scheduler-name")]


def listed(*texts: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (part.strip() for text in texts for part in text.split(",")))))


@contextmanager
def refusals_as_errors() -> Iterator[None]:
    from closeknit.kube.client.errors import ApiError

    try:
        yield
    except ApiError as error:
        raise refusal(f"the API server answers: {error}" if error.status else str(error)) from None
