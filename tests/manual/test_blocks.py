"""A page whose example fails, or prints something else, fails its test."""

import pytest

from tests.manual.blocks import Reader, blocks_of


def follow(page, home):
    with Reader(home) as reader:
        for block in blocks_of(page):
            reader.follow(block)


def test_blocks_share_their_files_and_variables(tmp_path):
    page = """
```yaml title="n.yaml"
41
```
```python
n = int(open("n.yaml").read())
```
```sh
word=answer
```
<!-- needs: a cluster -->
```sh
false
```
```python
open("m", "w").write(str(n + 1))
```
```sh
echo "the   $word is $(cat m) today"
```
```text
the answer is 42 ...
```
"""
    follow(page, tmp_path)


@pytest.mark.parametrize(
    "page",
    [
        "```sh\nfalse\ntrue\n```",
        "```sh\nsleep 600 &\nfalse | cat\n```",
        "```python\n1 / 0\n```",
        "```sh\necho 42\n```\n\n```text\n4\n```",
        "```sh\necho a; echo b\n```\n\n```text\nb\na\n```",
    ],
)
def test_a_wrong_example_fails(page, tmp_path):
    with pytest.raises(AssertionError, match="line 1"):
        follow(page, tmp_path)
