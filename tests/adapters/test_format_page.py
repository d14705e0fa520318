import re
from pathlib import Path
from typing import get_args

import pytest

from closeknit import Plan, Round
from closeknit.models.document import Document

PAGE = (Path(__file__).parents[2] / "docs" / "format.md").read_text()
SECTIONS = {
    section.partition("\n")[0].replace(" ", "").lower(): section for section in re.split(r"\n#+ ", PAGE)
}
ALSO_UNDER = {
    "ClusterSpares": "spares",
    "DeviceOption": "devicerequest",
    "Gpu": "device",
    "Nic": "device",
    "Placement": "plan",
    "PreferredTerm": "nodeaffinity",
    "Requirement": "nodeaffinity",
    "SelectorTerm": "nodeaffinity",
    "SelectorTerms": "nodeaffinity",
    "Unplaced": "plan",
    "Within": "topology",
}


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Document):
        inner = [field.annotation for field in annotation.model_fields.values()]
        return {annotation}.union(*map(models_in, inner))
    return set().union(*map(models_in, get_args(annotation)))


@pytest.mark.parametrize("model", sorted(models_in(Round | Plan), key=str), ids=lambda model: model.__name__)
def test_every_field_is_in_the_section_of_its_model(model):
    text = SECTIONS.get(model.__name__.lower(), "") + SECTIONS.get(ALSO_UNDER.get(model.__name__), "")
    assert [field.alias for field in model.model_fields.values() if f"`{field.alias}`" not in text] == []


def test_the_example_reads(read_texts):
    assert read_texts(f=re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]).gangs[0].queue == "research"
