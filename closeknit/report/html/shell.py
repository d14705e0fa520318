"""The frame of every page: one file with its styles, script and data inside, that may load nothing else."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files

import orjson
from markupsafe import Markup

from closeknit.report.html.modules import joined

_STYLES = ("theme.css", "base.css")
_REPORT = Markup('<main id="report"></main><noscript>{}. The rest needs JavaScript.</noscript>')
_DESK = Markup(
    '<div id="desk"></div><main id="report"></main><noscript>This page needs JavaScript.</noscript>'
)


def document(title: str, styles: Sequence[str], script: str, data: object, served: bool = False) -> str:
    """`styles` and `script` name files in `static/`. Only a `served` page may call the server it came from.

    The policy admits just this style sheet and this script, so a `style` attribute has no effect.
    """
    style, code = "".join(map(_static, (*_STYLES, *styles))), joined(("theme.js", script), _static)
    policy = [
        "default-src 'none'",
        f"script-src '{_digest(code)}'",
        f"style-src '{_digest(style)}'",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        *["connect-src 'self'"] * served,
    ]
    page = Markup(_static("shell.html")).format(
        title=title,
        policy="; ".join(policy),
        icon=b64encode(_static("icon.svg").encode()).decode(),
        style=Markup(style),
        script=Markup(code),
        body=_DESK if served else _REPORT.format(title),
        # With no "<" in it, no name can end the element or open a comment.
        data=Markup(orjson.dumps(data).decode().replace("<", "\\u003c")),
    )
    return str(page)


def framed(page: str) -> str:
    """For a notebook, so that it and the page cannot touch each other's styles or data."""
    # The <div> keeps IPython from advising its own IFrame class, which needs a URL.
    return (
        '<div><iframe title="closeknit report" sandbox="allow-scripts" '
        f'style="width: 100%; height: 900px; border: 0" srcdoc="{escape(page)}"></iframe></div>'
    )


@cache
def _static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
