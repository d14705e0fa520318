"""The ConfigMap that holds a network, or the links inside machines.

A ConfigMap with the label `closeknit.io/fabric: "true"` may hold a fabric file, the text of InfiniBand's
tools or of `topology.conf`, or matrices of `nvidia-smi topo -m`, each named after its key. Discovery stores a
description above 200 kB as `fabric.yaml.xz` under `binaryData`, which may unpack to 64 MiB. The binder
reduces a fabric again only when it or the set of nodes changes.
"""

import base64
import lzma
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, cast

from closeknit.adapters.core import syntax
from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.source import SourceLocation, Text
from closeknit.adapters.fabric import infiniband, names, nvidia_smi
from closeknit.adapters.fabric.part import FabricPart, part_of_wiring
from closeknit.adapters.fabric.stored import wiring_of
from closeknit.adapters.fabric.tree import Fabric
from closeknit.adapters.slurm import blocks, switches
from closeknit.models import InputError

LABEL = "closeknit.io/fabric"
"""With the value `true`. Watch the ConfigMaps that have it."""
KEY = "fabric.yaml"
PACKED_KEY = "fabric.yaml.xz"
MAX_UNPACKED = 64 * 2**20
MOST_PLAIN = 200_000
"""Bytes. Above this, `kubectl apply` could not keep its copy of the text in an annotation."""
MOST_PACKED = 2**20 - 4096

_FIELDS = [re.compile(rf'(?:^|[{{,]\s*"|^\s*"){key}"?\s*:', re.MULTILINE) for key in ("switches", "links")]


def fabric_in(configmap: Mapping[str, Any]) -> Fabric | None:
    """Raises `InputError` for a ConfigMap that is meant to hold a network and cannot be read."""
    part = part_in(configmap)
    return part.fabric if part else None


def part_in(configmap: Mapping[str, Any]) -> FabricPart | None:
    """Its entries are told apart by content: our own form, InfiniBand's tools, or Slurm's."""
    metadata = _mapping(configmap, "metadata")
    name = f"ConfigMap {metadata.get('name', '')}".strip()
    is_ours = str(_mapping(metadata, "labels").get(LABEL)).lower() == "true"
    texts = dict(_entries(configmap, name))
    for key, text in sorted(texts.items(), key=lambda entry: entry[0] not in (KEY, PACKED_KEY)):
        if (is_ours and key in (KEY, PACKED_KEY)) or all(field.search(text.content) for field in _FIELDS):
            return _described_by(text)
    for format in (infiniband, switches, blocks):
        if found := list(filter(format.recognises, texts.values())):
            return cast(FabricPart, format.read(found)[0])
    if is_ours and not all(map(nvidia_smi.recognises, texts.values())):
        cause = f"has the label {LABEL}, but no {KEY} and no other description of a network"
        raise SourceLocation(name).error(cause)
    return None


def machines_in(configmap: Mapping[str, Any]) -> list[nvidia_smi.MachinePart]:
    """The entries that `nvidia-smi topo -m` wrote, each named after its key."""
    name = f"ConfigMap {_mapping(configmap, 'metadata').get('name', '')}".strip()
    return [
        nvidia_smi.part_of(text, names.plain(names.of_file(str(key))) or "machine")
        for key, text in _entries({"data": configmap.get("data")}, name)
        if nvidia_smi.recognises(text)
    ]


@lru_cache(maxsize=1)
def _described_by(text: Text) -> FabricPart:
    """A large fabric takes seconds, and the binder asks again whenever any node's labels change."""
    return part_of_wiring(wiring_of(syntax.documents(text)[0]), text.at())


def text_in(configmap: Mapping[str, Any]) -> Text | None:
    """The entry that discovery writes."""
    texts = dict(_entries(configmap, f"ConfigMap {_mapping(configmap, 'metadata').get('name', '')}"))
    return texts.get(KEY) or texts.get(PACKED_KEY)


def _mapping(holder: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    value = holder.get(key)
    return value if isinstance(value, dict) else {}


def _entries(configmap: Mapping[str, Any], name: str) -> Iterator[tuple[str, Text]]:
    for key, value in _mapping(configmap, "data").items():
        if isinstance(value, str) and value.strip():
            with suppress(InputError):  # an entry that is not text is no network
                yield key, decode(f"{name}, {key}", value.encode(errors="replace"))
    if packed := _mapping(configmap, "binaryData").get(PACKED_KEY):
        where = f"{name}, {PACKED_KEY}"
        yield PACKED_KEY, decode(where, _unpacked(str(packed), SourceLocation(where)))


def _unpacked(packed: str, location: SourceLocation) -> bytes:
    unpacker = lzma.LZMADecompressor(memlimit=4 * MAX_UNPACKED)
    try:
        data = unpacker.decompress(base64.b64decode(packed), MAX_UNPACKED)
    except (ValueError, lzma.LZMAError):
        raise location.error("is not xz in base64") from None
    if not unpacker.eof:
        raise location.error(
            f"is cut off, or unpacks to more than the limit of {MAX_UNPACKED // 2**20} MiB", "pastLimit"
        )
    return data


def entries_of(text: str) -> dict[str, dict[str, str | None]]:
    """A merge patch that leaves a ConfigMap with this text, packed if it is long."""
    if len(data := text.encode()) <= MOST_PLAIN:
        return {"data": {KEY: text}, "binaryData": {PACKED_KEY: None}}
    if len(packed := lzma.compress(data)) > MOST_PACKED:
        raise InputError(f"the fabric packs to {len(packed):,} bytes, and a ConfigMap holds 1 MiB")
    return {"data": {KEY: None}, "binaryData": {PACKED_KEY: base64.b64encode(packed).decode()}}
