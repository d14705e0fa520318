import sys

import pytest

from closeknit import InputError
from closeknit.adapters.core.user_code import load_named


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def load(source, name="own_code:place"):
        (tmp_path / "own_code.py").write_text(source)
        return load_named(name, ("placer",))

    yield load
    sys.modules.pop("own_code", None)


def test_a_module_is_found_in_the_current_folder(load):
    assert load("class Own:\n    size = 7", "own_code:Own.size") == 7


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("", "own_code.py:place", "placer: must be module:function"),
        ("", "no_such.code:place", 'placer: no module "no_such.code" is in'),
        ("def place(): ...", "own_code:plac", "placer: own_code has no function"),
        ("\nimport no_such", "own_code:place", "own_code.py:2: own_code:place cannot be imported: ModuleNot"),
        (
            "\n\ndef place(:",
            "own_code:place",
            "own_code.py:3: own_code:place cannot be imported: Syntax",
        ),
        (
            "raise SystemExit(3)",
            "own_code:place",
            "own_code.py:1: own_code:place cannot be imported: System",
        ),
        ("import json\njson.loads('')", "own_code:place", "own_code.py:2: own_code:place cannot be imported"),
    ],
)
def test_a_fault_is_at_the_users_own_line(load, source, name, message):
    with pytest.raises(InputError) as caught:
        load(source, name)
    assert str(caught.value).startswith(message)
