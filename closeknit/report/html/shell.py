"""The frame of every page: one file with its styles, script and data inside, that may load nothing else."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files

import orjson
from jinja2 import Template
from markupsafe import Markup

from closeknit.report.html.modules import joined

_STYLES = ("theme.css", "base.css")


def document(
    title: str,
    body: Markup,
    *,
    styles: Sequence[str] = (),
    script: str = "theme.js",
    data: object = None,
    served: bool = False,
) -> str:
    """`styles` and `script` name files in `static/`. Only a `served` page may call the server it came from.

    The policy admits just this style sheet and this script, so a `style` attribute in `body` has no effect.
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
    return template("shell.html").render(
        title=title,
        policy="; ".join(policy),
        icon=b64encode(_static("icon.svg").encode()).decode(),
        style=Markup(style),
        script=Markup(code),
        body=body,
        # With no "<" in it, no name can end the element or open a comment.
        data=Markup(orjson.dumps(data).decode().replace("<", "\\u003c")),
    )


def framed(page: str) -> str:
    """For a notebook, so that it and the page cannot touch each other's styles or data."""
    # The <div> keeps IPython from advising its own IFrame class, which needs a URL.
    return (
        '<div><iframe title="closeknit report" sandbox="allow-scripts" '
        f'style="width: 100%; height: 900px; border: 0" srcdoc="{escape(page)}"></iframe></div>'
    )


@cache
def template(name: str) -> Template:
    made: Template = Template(_static(name), autoescape=True, keep_trailing_newline=True)
    return made


@cache
def _static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
