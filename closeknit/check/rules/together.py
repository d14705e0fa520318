"""What it means for pods to stay together at a level."""

from collections.abc import Iterable, Sequence

from closeknit.state.cluster.tree import Cluster, Site
from closeknit.state.gangs.pods import RolePods


def apart(cluster: Cluster, new: Iterable[Site], held: Iterable[Site], level: str) -> str | None:
    """How they fail to, if they do. Held pods may span several domains, and new ones must add none."""
    entered, fixed = cluster.domains(new, level), cluster.domains(held, level)
    if entered <= fixed if fixed else len(entered) < 2:
        return None
    return f"spans {cluster.describe(entered | fixed, level)}"


def roles_apart(cluster: Cluster, roles: Sequence[RolePods], level: str) -> str | None:
    new = [site for placed in roles for site in placed.sites]
    return apart(cluster, new, [site for placed in roles for _, site in placed.held.values()], level)
