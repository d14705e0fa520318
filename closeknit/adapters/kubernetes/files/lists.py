"""Kubernetes objects in files: one to a document, in a List, or in a JSON array."""

from collections.abc import Iterator

from closeknit.adapters.core.source import Decoded

_HOSTNAME = "kubernetes.io/hostname"


def objects_in(document: Decoded) -> Iterator[Decoded]:
    value = document.value
    if isinstance(value, list):
        for position in range(len(value)):
            yield from objects_in(document.at(position))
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
        cause = "the list has no `kind: List`, which kubectl writes last. Is it cut off?"
        raise document.locate(()).error(cause)
    items = value.get("items") or []
    if not isinstance(items, list):
        raise document.locate(("items",)).error("must be a list")
    if isinstance(value.get("metadata"), dict) and value["metadata"].get("continue"):
        document.locate(()).warn("is one page of a longer list")
    # The API server, unlike kubectl, names the kind only once.
    implied = {"apiVersion": value.get("apiVersion"), "kind": str(value.get("kind", "")).removesuffix("List")}
    for position, item in enumerate(items):
        found = document.at("items", position)
        if type(item) is not dict or "items" in item:
            yield from objects_in(found)
        else:
            yield found if "kind" in item else Decoded(implied | item, found.locate)
