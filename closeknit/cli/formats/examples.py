from pathlib import Path
from typing import Annotated

from closeknit.cli import streams
from closeknit.cli.flags import argument, refusal

_PACKAGE = Path(__file__).parents[2]
_HOMES = _PACKAGE / "examples", _PACKAGE.parent / "examples"
"""In a wheel, where setup.py puts them, and in a checkout."""


def examples(
    folder: Annotated[Path, argument("[DIR]", "Where to put them. It is made if need be.")] = Path(
        "examples"
    ),
) -> None:
    """Write the files that the manual's commands use. A file that you have changed is not replaced."""
    from closeknit.adapters.core.files import save
    from closeknit.models.words import counted

    home = next(filter(Path.is_dir, _HOMES), None)
    if home is None:
        raise refusal("this installation has no examples. They are in the source, under examples/")
    files = [one for one in sorted(home.rglob("*")) if one.is_file() and "__pycache__" not in one.parts]
    contents = {folder / one.relative_to(home): one.read_bytes() for one in files}
    try:
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise refusal(f"{path} exists and differs, so nothing is written. Name another folder")
        for path in contents:
            path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise refusal(f"cannot write {error.filename}: {error.strerror}") from None
    for path, content in contents.items():
        if not path.exists():
            save(path, content)
    streams.emit(f"{counted(len(contents), 'file')} in {folder}\n", for_a_person=True)
