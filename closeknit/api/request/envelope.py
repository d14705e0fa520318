"""One JSON or YAML body that holds several documents, as in `{"round": ..., "plan": ...}`."""

from collections.abc import Sequence

from pydantic_core import to_json

from closeknit.adapters.core import syntax
from closeknit.adapters.core.decode import decode
from closeknit.api.request.uploads import Upload
from closeknit.models import InputError
from closeknit.models.errors import unknown


def opened(body: Upload, members: Sequence[str]) -> list[Upload] | None:
    """The members as the files of a form, or `None` if the body is no envelope.

    A member is a document, or a string with the text of a file. The first may be a list of these.
    """
    try:
        first, *others = syntax.documents(decode(body.name, body.data))
    except InputError:  # it may be in a format of its own, and the reader will say if it is not
        return None
    if others or not isinstance(first.value, dict) or first.value.keys().isdisjoint(members):
        return None
    files = []
    for member, value in first.value.items():
        if member not in members:
            raise first.locate((member,)).error(unknown("field", str(member), members), "unknownField")
        if member == members[0] and isinstance(value, list):
            files += [_file(member, f"{member}[{position}]", one) for position, one in enumerate(value)]
        elif value is not None:
            files.append(_file(member, member, value))
    return files


def _file(member: str, name: str, value: object) -> Upload:
    try:
        return Upload(member, name, value.encode() if isinstance(value, str) else to_json(value))
    except ValueError:
        raise InputError(
            "is nested too deeply, or holds text that is not Unicode", file=name, code="malformed"
        ) from None
