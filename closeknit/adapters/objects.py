"""Kubernetes objects in files: one to a document, in a List, or in a JSON array."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from closeknit.adapters.core.source import Decoded, Part, SourceLocation
from closeknit.models.errors import Place

_HOSTNAME = "kubernetes.io/hostname"


@dataclass(frozen=True)
class ObjectsPart(Part):
    """Its value is the objects, as `Decoded`s. They are translated once the other parts are known."""


def _is_object(value: Any) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("apiVersion", "kind", "items", _HOSTNAME))


def recognises(document: Decoded) -> bool:
    value = document.value
    return _is_object(value[0] if isinstance(value, list) and value else value)


def read(documents: list[Decoded]) -> list[Part]:
    objects = [found for document in documents for found in _unlisted(document)]
    file = documents[0].locate(()).file
    return [ObjectsPart(objects, lambda place: SourceLocation(file))]


def _within(document: Decoded, steps: Place, place: Place) -> SourceLocation:
    return document.locate((*steps, *place))


def _unlisted(document: Decoded) -> Iterator[Decoded]:
    value = document.value
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from _unlisted(Decoded(item, partial(_within, document, (position,))))
    elif not isinstance(value, dict):
        raise document.locate(()).error("is not a Kubernetes object")
    elif "items" in value or value.get("kind") == "List":
        yield from _items(document)
    elif _HOSTNAME in value:  # the labels of a node, as `-o jsonpath` prints them
        metadata = {"name": value[_HOSTNAME], "labels": value}
        yield Decoded({"apiVersion": "v1", "kind": "Node", "metadata": metadata}, document.locate)
    else:
        yield document


def _items(document: Decoded) -> Iterator[Decoded]:
    value = document.value
    if "apiVersion" in value and not str(value.get("kind")).endswith("List"):
        raise document.locate(()).error(
            "the list has no `kind: List`, which kubectl writes last. Is it cut off?"
        )
    items = value.get("items") or []
    if not isinstance(items, list):
        raise document.locate(("items",)).error("must be a list")
    if isinstance(value.get("metadata"), dict) and value["metadata"].get("continue"):
        document.locate(()).warn("is one page of a longer list")
    # The API server, unlike kubectl, names the kind only once.
    implied = {"apiVersion": value.get("apiVersion"), "kind": str(value.get("kind", "")).removesuffix("List")}
    for position, item in enumerate(items):
        locate = partial(_within, document, ("items", position))
        if type(item) is not dict or "items" in item:
            yield from _unlisted(Decoded(item, locate))
        else:
            yield Decoded(item if "kind" in item else implied | item, locate)
