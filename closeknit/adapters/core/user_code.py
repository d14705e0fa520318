"""A user's own Python: found by name, and blamed by file and line.

Importing runs code. So a name may come only from the command line or a caller in Python, never a request.
"""

import importlib
import re
import sys
import sysconfig
import traceback
from functools import cache
from pathlib import Path
from types import FunctionType, UnionType

from closeknit.models.errors import InputError, Place, quoted, unknown

_NAME = re.compile(r"([\w-]+(?:\.[\w-]+)*):(\w+(?:\.\w+)*)")
_OURS = Path(__file__).parents[2]


def load_named(
    name: str, place: Place = (), what: str = "function", kind: type | UnionType = FunctionType
) -> object:
    """What `module:name` names. The current folder is searched first, as `python -m` has it.

    For a name that is not there, the error offers those of that `kind`.
    """
    if not (match := _NAME.fullmatch(name)) or match[1].endswith(".py"):
        form = f"module:{what}, such as mine:my_{what} for a mine.py in the current folder"
        raise InputError(f"must be {form}, not {quoted(name)}", place)
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    importlib.invalidate_caches()
    try:
        found: object = importlib.import_module(match[1])
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{match[1]}.".startswith(f"{error.name}."):
            raise InputError(f"no module {quoted(match[1])} is in {here}, or installed", place) from None
        raise blamed(error, f"{name} cannot be imported") from None
    for step in match[2].split("."):
        if not hasattr(found, step):
            own = (key for key, value in vars(found).items() if isinstance(value, kind) and key[0] != "_")
            raise InputError(f"{match[1]} has {unknown(what, step, own)}", place, code="unknownName")
        found = getattr(found, step)
    return found


def blamed(error: BaseException, what: str) -> InputError:
    """For what a user's code has raised. It is at their innermost line, and not inside a library."""
    frames = [(one.filename, one.lineno) for one in traceback.extract_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        frames, message = [*frames, (error.filename, error.lineno)], error.msg
    theirs = [one for one in frames if not (_is_ours(one[0]) or "importlib" in one[0])]
    file, line = next((one for one in reversed(theirs) if is_users(one[0])), (*theirs, (None, None))[0])
    if file and Path(file).is_relative_to(Path.cwd()):
        file = str(Path(file).relative_to(Path.cwd()))
    return InputError(": ".join(filter(None, [what, type(error).__name__, message])), (), file, line)


def is_users(file: str) -> bool:
    """It is no part of Python, of an installed package or of closeknit."""
    path = Path(file)
    is_installed = "site-packages" in path.parts or any(map(path.is_relative_to, _libraries()))
    return not (is_installed or _is_ours(file) or file.startswith("<frozen"))


def _is_ours(file: str) -> bool:
    return Path(file).is_relative_to(_OURS)


@cache
def _libraries() -> list[str]:
    return [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
