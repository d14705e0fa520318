import re
from collections import Counter
from pathlib import Path

import closeknit


def test_no_class_name_has_two_meanings():
    texts = (path.read_text() for path in Path(closeknit.__file__).parent.rglob("*.py"))
    names = Counter(name for text in texts for name in re.findall(r"^class _?(\w+)", text, re.MULTILINE))
    assert names and [name for name, count in names.items() if count > 1] == []
