"""Whoever may read one namespace is not told the names of another's jobs and pods."""

import re

from closeknit.adapters.kubernetes.objects.kinds import NAMESPACE
from closeknit.kube.cache import Cache

_NAMED = re.compile(r"(?<![\w./-])(?:pod )?([a-z0-9-]+)/[\w./~-]*\w")
"""Such as `team/train`. The key of a label has dots before its slash."""
_ONE, _SEVERAL = "a job of another namespace", "jobs of other namespaces"
_IN_A_ROW = re.compile(f"{_ONE}(?:, {_ONE})+")


def for_namespace(cache: Cache, namespace: str, message: str) -> str:
    """While namespaces cannot be listed, anything that is spelt like a gang counts as one."""

    def struck(found: re.Match[str]) -> str:
        is_gang = NAMESPACE in cache.unread or cache.named(NAMESPACE, found[1])
        return _ONE if is_gang and found[1] != namespace else found[0]

    return _IN_A_ROW.sub(_SEVERAL, _NAMED.sub(struck, message))


def namespace_of(gang: str) -> str:
    return gang.partition("/")[0]
