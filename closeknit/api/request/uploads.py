"""A request's body as named files. It all stays in memory, and a name serves only in messages."""

import gzip
import io
import zlib
from typing import NamedTuple

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from closeknit.api.problems import RefusalError, too_large
from closeknit.api.settings import MAX_FILES

BODY = "body"
_GZIP = b"\x1f\x8b"


class Upload(NamedTuple):
    field: str | None
    """In a form. `None` for a body that is one file."""
    name: str
    data: bytes


def uploads(body: bytes, content_type: str, gzipped: bool, limit: int) -> list[Upload]:
    """Whatever begins as gzip does is unzipped, and `limit` holds for all of it together."""
    if gzipped or body.startswith(_GZIP):
        body = _unzipped(BODY, body, limit, limit)
    kind, options = parse_options_header(content_type)
    if kind.lower() != b"multipart/form-data":
        return [Upload(None, BODY, body)]
    files, room = _form(body, options.get(b"boundary", b"")), limit - len(body)
    for position, file in enumerate(files):
        if file.data.startswith(_GZIP):
            room += len(file.data)
            files[position] = file._replace(data=_unzipped(file.name, file.data, room, limit))
            room -= len(files[position].data)
    return files


def _unzipped(name: str, data: bytes, room: int, limit: int) -> bytes:
    chunks = []
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while chunk := stream.read(2**20):
                room -= len(chunk)
                if room < 0:
                    raise too_large(limit, " once it is unzipped")
                chunks.append(chunk)
    except (OSError, EOFError, zlib.error):
        raise RefusalError(400, f"{name}: is not gzip, or is cut off") from None
    return b"".join(chunks)


def _form(body: bytes, boundary: bytes) -> list[Upload]:
    files: list[Upload] = []
    header, content, labels, ended = bytearray(), list[bytes](), dict[bytes, bytes](), list[bool]()

    def header_read() -> None:
        if header.lower().startswith(b"content-disposition"):
            labels.update(parse_options_header(bytes(header[len("content-disposition") :]))[1])
        header.clear()

    def file_read() -> None:
        if len(files) == MAX_FILES:
            raise RefusalError(413, f"the form has more than the limit of {MAX_FILES:,} files")
        field, name = (labels.get(key, b"").decode(errors="replace")[:200] for key in (b"name", b"filename"))
        # A browser sends an empty part for a file input in which nothing was chosen.
        if name or any(content):
            files.append(Upload(field, name or field or BODY, b"".join(content)))
        content.clear()
        labels.clear()

    try:
        MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: header.extend(data[start:end]),
                "on_header_end": header_read,
                "on_part_data": lambda data, start, end: content.append(data[start:end]),
                "on_part_end": file_read,
                "on_end": lambda: ended.append(True),
            },
        ).write(body)
    except FormParserError:
        ended.clear()
    if not ended:
        detail = "the body is not a whole multipart form with the boundary that Content-Type gives"
        raise RefusalError(400, detail)
    return files
