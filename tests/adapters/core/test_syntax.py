import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from closeknit import InputError
from closeknit.adapters.read import round_from

GANGS = {"levels": ["leaf"], "gangs": [{"name": n, "roles": [{"name": "w"}]} for n in "ab"]}


@pytest.mark.parametrize(
    "typed", ["010", "no", "On", "1.10", "1:30", "0x1F", "1e3", "2024-01-01", "1_0", "7", "true"]
)
def test_plain_scalars_stay_as_typed(read_texts, typed):
    (node,) = read_texts(f=f"nodes:\n- name: n\n  labels:\n    {typed}: {typed}").nodes
    assert node.labels == {typed: typed}


def test_numbers_and_booleans_are_read_where_they_belong(read_texts):
    round = read_texts(f="nodes: [{name: 010, gpus: 010, unschedulable: yes, resources: {cpu: 1.5}}]")
    (node,) = round.nodes
    assert (node.name, len(node.gpus), node.unschedulable, node.resources) == ("010", 10, True, {"cpu": 1.5})


def test_false_names_no_island(refusal):
    assert refusal(f="nodes: [{name: n, gpus: {count: 2, nvlink: false}}]").startswith(
        "f:1: nodes[0].gpus.nvlink"
    )


def test_anchors_and_merge_keys(read_texts):
    text = """
nodes:
- &a {name: a, gpus: 2, labels: &l {x: y}}
- &b {name: b, gpus: 4, unschedulable: true, labels: *l}
- {name: c, <<: [*a, *b]}
"""
    c = read_texts(f=text).nodes[2]
    assert (c.name, len(c.gpus), c.labels, c.unschedulable) == ("c", 2, {"x": "y"}, True)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 50))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "aliases expand to more than the limit"),
        (CHAIN, "is nested too deeply"),
        ("a: " + "[" * 100_000, "f:1: is nested too deeply"),
        ("[" * 100_000 + "]" * 100_000, "f:1: is nested too deeply"),
        ('{"nodes": ' + "[" * 500 + "]" * 500 + "}", "f:1: is nested too deeply"),
        ("nodes: &a [*a]", 'f:1: nodes[0]: no anchor "a"'),
        ("nodes: !!python/object:os.system x", "f:1: nodes: the tag"),
        ("nodes: " + "{" * 900, "f:1: nodes: a key must be plain text"),
        ("nodes: {{ nodes }}", "f:1: nodes: a key must be plain text"),
        ("nodes:\n- name: a\n  name: b", "f:3: nodes[0].name: is given twice"),
        ('{"nodes": [{"name": "a:b",\n"name": "b"}]}', "f:2: nodes[0].name: is given twice, first on line 1"),
        ('{"levels": [],\n"levels": ["\\u003a"]}', "f:2: levels: is given twice"),
        ('{"nodes": [\n{"name": "a"},\n{"na', "f:3: the JSON ends before its brackets close"),
        ('{"nodes": [\n{"name": "a"}\n', "f:2: the JSON ends before its brackets close"),
        ('{"nodes": [\n{"name": "a"}\n{"name": "b"}]}', "f:3: is not valid JSON"),
        ('{"levels": ["é"],\n// none\n"nodes": []}', "f:2: JSON has no comments"),
        ('// exported\n{"nodes": []}', "f:1: JSON has no comments"),
        ("a:\n  b:\n\tc: 1\n      d: 1\n", "f:3: is indented with a tab"),
        ("nodes:\n- {name: a, gpus", "f:2: the YAML ends early"),
        ("nodes:\n- name: a\n   gpus: 8", "f:3: is not valid YAML: mapping values"),
        ("nodes:\n- name: a\n  gpus 8\ngangs: []", "f:3: is not valid YAML: a key needs a colon"),
        ("nodes: []\ngangs: \x7f", "f:2: YAML allows no character"),
        ('{"levels": ["é"]}\n{"nodes": [],\n}', "f:2: JSON allows no comma after the last entry"),
        ('{"levels": [],\n"levels": [', "f:2: levels: is given twice"),
        ('{"nodes": [{"gpus": NaN}]}', "f:1: JSON has no NaN"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_bad_syntax_is_refused(refusal, text, message):
    assert message in refusal(f=text)


@pytest.mark.parametrize(
    "text",
    [
        '{"levels": ["é"]}\n{"nodes": [{"name": "a:\\u003a"}]}{}',
        '{"levels": ["é"]}\n---\n{"nodes": [{"name": "a::"}]}',
        '{\n"levels": ["é"]} {"nodes": [{"name": "a::"}]}',
        "levels:\xa0[é]\nnodes:\n\xa0\xa0-\xa0name:\xa0'a::'",
        "{levels: [é], nodes: [{name: 'a::'}]}",
    ],
)
def test_forms_of_one_round(read_texts, text):
    round = read_texts(f=text)
    assert (round.levels, round.nodes[0].name) == (("é",), "a::")


def test_a_json_error_has_its_line(refusal):
    text = json.dumps(GANGS, indent=1).replace('"b",', '"b",\n"topology": {\n"required": "rack"},')
    line = text.splitlines().index('"required": "rack"},') + 1
    assert (
        refusal(f=text)
        == f'f:{line}: gangs[1].topology.required: no level "rack". The levels are leaf, node.'
    )


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("levels: []\n---\n\ngangs:\n- name: a\n", "f:5: gangs[0].roles: is required"),
        ("nodes:\n- name: a\n  gpus:\n    count: 2\n    memory: lots", "f:5: nodes[0].gpus.memory: "),
        (
            "gangs:\n- name: a\n  labels: &x\n    gpus: x\n  roles:\n  - {<<: *x, name: w}",
            "f:4: gangs[0].roles[0].gpus",
        ),
        ("nodes:\n- name: a\n- name: n[1-1000000000]", "f:3: nodes[1].name: "),
        ("\ndefault_machine: x", "f:2: defaultMachine: no machine"),
    ],
)
def test_a_yaml_error_has_its_line(refusal, text, start):
    assert refusal(f=text).startswith(start)


PIECES = [
    *'{}[],:-"\t\n\\#?|>!',
    " ",
    "  ",
    ": ",
    "- ",
    "&a ",
    "*a",
    "<<",
    "---\n",
    "nodes",
    "name",
    "levels",
    "1",
    "é",
]


@pytest.mark.filterwarnings("ignore::closeknit.adapters.read.InputWarning")
@given(st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode) | st.binary())
def test_any_bytes_give_a_round_or_an_input_error(data):
    with contextlib.suppress(InputError):
        round_from([("f", data)])
