import gzip
import io
import json
from pathlib import Path

import pytest
import yaml

from closeknit import InputError, Round, read
from closeknit.adapters.core import files
from closeknit.adapters.read import InputWarning, plan_from

FIXTURES = Path(__file__).parents[2] / "fixtures" / "slurm"
YAML = """\
levels: [leaf]
nodes:
  - name: n[1-2]
    gpus: 8
    topology:
      leaf: zürich
gangs:
  - name: a
    roles:
      - name: worker
        gpus: 8
"""
CLEAN = {
    "yaml": YAML,
    "json": json.dumps(yaml.safe_load(YAML), indent=2, ensure_ascii=False) + "\n",
    "slurm": (FIXTURES / "topology.conf").read_text(),
}
MANGLED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "colours": lambda text: "".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in text.splitlines()),
    "prompt": lambda text: f"$ cat file\n{text}",
    "prompts": lambda text: f"(venv) ann@head:~/x$ cat file\n{text}(venv) ann@head:~/x$ ",
    "root prompt": lambda text: f"\n[root@head ~]# scontrol show topology\n{text}[root@head ~]#\n",
    "powershell": lambda text: f"PS C:\\Users\\ann> type file\n{text}",
    "fence": lambda text: f"```yaml\n{text}```\n",
    "no last newline": str.rstrip,
}


@pytest.mark.parametrize("how", MANGLED)
@pytest.mark.parametrize("format", CLEAN)
def test_a_mangled_file_reads_like_the_clean_one(read_texts, format, how):
    assert read_texts(f=MANGLED[how](CLEAN[format])) == read_texts(f=CLEAN[format])


def test_windows_text_is_read_with_a_warning(read_texts):
    with pytest.warns(InputWarning, match="f: is not UTF-8"):
        assert read_texts(f=YAML.encode("cp1252")) == read_texts(f=YAML)


def test_a_prompt_does_not_shift_line_numbers(refusal):
    assert refusal(f="$ cat f\r\nlevels: []\r\nnods: []\r\n").startswith(
        'f:3: nods: no field "nods". Did you'
    )


@pytest.mark.parametrize("text", ["{}", "gangs: []", "nodes:\n", "---\n---\nversion: 1\n...\n"])
def test_a_round_may_hold_nothing(read_texts, text):
    assert read_texts(f=text) == Round()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "f: is empty"),
        (b"\xef\xbb\xbf \r\n", "f: is empty"),
        ("# nothing\n", "f: is empty, apart from comments"),
        (b"\x7fELF\x02\x01\x01\x00\x00", "f: is a binary file"),
        (b"nodes: [{name: a\x00b}]\n\n", "f: is a binary file"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "f: is a binary file"),
        (gzip.compress(b"{}", mtime=0), "f: is a binary file, not text. If it is compressed"),
        ("  JOBID PARTITION NAME\n 12 gpu train", "f:1: this output of squeue needs each job's state"),
        ("lldp.eth0.via=LLDP", "f:1: is neither a round"),
        ("[1, 2]", "f:1: is neither a round"),
        ("placements: []", "f:1: is a plan, where a round is expected"),
        ("apiVersion: v1\nitems: []", "f:1: the list has no `kind: List`"),
    ],
)
def test_what_is_no_round_is_refused(refusal, content, message):
    assert refusal(f=content).startswith(message)


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 2**20)
    (tmp_path / "large").write_bytes(b" " * (2**20 + 1))
    for name, cause in [("gone", "no such file"), (".", "is a directory"), ("large", "limit of 1 MiB")]:
        with pytest.raises(InputError, match=cause) as caught:
            read(tmp_path / name)
        assert caught.value.file == str(tmp_path / name)


def test_standard_input_is_read_once_and_within_the_limit(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"levels: [leaf]")))
    assert read("-").levels == ("leaf",)
    with pytest.raises(InputError, match="only once"):
        read("-", "-")
    monkeypatch.setattr(files, "MAX_BYTES", 4)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"levels: [leaf]")))
    with pytest.raises(InputError, match="<stdin>: is larger"):
        read("-")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gangs: []", "p:1: is a round, where a plan is expected"),
        (
            "placements:\n- gang: a\n  pods:\n  - {role: w, index: -1, node: n}",
            r"p:4: placements\[0\].pods\[0\].index",
        ),
        ("placements: []\n---\nplacements: []", "p:3: a plan is one document"),
        ("# gang a\nn1 slots=2", "p:2: is not a plan"),
    ],
)
def test_a_bad_plan_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        plan_from("p", text.encode())
