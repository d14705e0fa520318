"""Write to an object that others write to as well."""

from collections.abc import Callable, Iterator
from typing import Any, ParamSpec

from closeknit.binder.context import LeaderContext
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.client.writing import patch
from closeknit.kube.kinds import resource_of
from closeknit.kube.objects import uid_of

Arguments = ParamSpec("Arguments")

TRIES = 5


def update(
    leader: LeaderContext, object: Object, change: Object, part: str | None = None, **how: Any
) -> Object:
    """A `patch` that counts in the cache at once."""
    return leader.cache.wrote(patch(leader.api, resource_of(object), object, change, part, **how))


def versions(leader: LeaderContext, object: Object, what: str) -> Iterator[Object | None]:
    """One for each try: the cache's, and then the server's. None once it is gone."""
    current = leader.cache.get(uid_of(object))
    for _ in range(TRIES):
        yield current
        current = leader.cache.fetch(object)
    raise ApiError(409, f"{what} {full_name(object)} keeps changing")


def refusal_of(
    write: Callable[Arguments, object], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> ApiError | None:
    try:
        write(*args, **kwargs)
    except ApiError as error:
        return error
    return None
