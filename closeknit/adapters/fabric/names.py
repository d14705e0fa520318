"""The names of hosts and switches. `GPU01`, `gpu01` and `gpu01.example.org` are one host."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from closeknit.models import hostlist
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_NAME

_ADDRESS = re.compile(r"[0-9.]+")


def _folded(name: str) -> str:
    return name.lower().removesuffix(".")


def _short(name: str) -> str:
    return name if _ADDRESS.fullmatch(name) else name.lower().partition(".")[0]


def _grouped(names: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups


def match(hosts: Iterable[str], nodes: Iterable[str]) -> dict[str, str]:
    """Each host's node: by its exact name, else regardless of case, else regardless of the domain too.

    A name that could be either of two is neither.
    """
    found: dict[str, str] = {}
    hosts, nodes = list(hosts), list(nodes)
    for key in (str, _folded, _short):
        candidates = _grouped(nodes, key)
        for name, alike in _grouped(hosts, key).items():
            if len(alike) == 1 and len(candidates.get(name, ())) == 1:
                found[alike[0]] = candidates[name][0]
        taken = set(found.values())
        hosts = [host for host in hosts if host not in found]
        nodes = [node for node in nodes if node not in taken]
    return found


def unify(names: Iterable[str]) -> dict[str, str]:
    """One spelling for each host that one source spells in several ways. Two domains mean two hosts."""
    spelling: dict[str, str] = {}
    for short, alike in _grouped(dict.fromkeys(names), _short).items():
        whole = _grouped(alike, _folded)
        for same in [alike] if len(whole.keys() - {short}) < 2 else whole.values():
            spelling |= dict.fromkeys(same, max(same, key=lambda name: (len(name), name)))
    return spelling


def joint_name(switches: Sequence[str]) -> str:
    """`s1+3` is `s1` and three others."""
    return switches[0] if len(switches) == 1 else f"{switches[0][: MAX_NAME - 8]}+{len(switches) - 1}"


def plain(name: str) -> str:
    """With nothing in it that would read as a range of names."""
    return "-".join(re.findall(r"[\w.:+-]+", name))[:MAX_NAME]


def of_file(file: str) -> str:
    """What a file is named after: `gpu01.lab` for `out/gpu01.lab.json`. A pipe has no name."""
    if file.startswith(("<", "/dev/", "/proc/")):
        return ""
    return re.sub(r"(?i)\.(?:json|ya?ml|txt|out|log|topo)$", "", re.split(r"[/\\]", file)[-1])


def natural(name: str) -> list[tuple[str, int]]:
    """A sort key that puts `n9` before `n10`."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"([^0-9]*)([0-9]{0,18})", name)]


def some(names: list[str], of: str) -> str:
    """For a message: the names, as far as they fit, and how many they are."""
    return f"{quoted(hostlist.brief(names))} ({len(names):,} of {of})"
