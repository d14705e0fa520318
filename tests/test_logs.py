import json
import subprocess
import sys

PROGRAM = """
import logging, pathlib
from closeknit.logs import log_as_json

log_as_json()
log = logging.getLogger("closeknit.example")
log.info("bound %s", "two\\nlines", extra={"pods": 2, "file": pathlib.Path("a"), "level": "forged"})
log.debug("too fine")
logging.getLogger("library").info("chatter")
try:
    1 / 0
except ZeroDivisionError:
    log.exception("failed")
"""


def test_each_record_is_one_line_of_json():
    written = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True).stderr
    bound, failed = map(json.loads, written.splitlines())
    assert bound.pop("time").endswith("+00:00")
    assert bound == {
        "level": "info",
        "logger": "closeknit.example",
        "message": "bound two\nlines",
        "pods": 2,
        "file": "a",
    }
    assert failed["level"] == "error" and "ZeroDivisionError" in failed["exception"]
