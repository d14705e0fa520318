"""Get the volumes of a gang's unbound claims, at its planned nodes. The gang is bound once it has all.

A claim gets a free volume by that volume's `claimRef`, or a selected node for its provisioner. A volume that
has been given or made stays with its claim, also if the gang is then planned anew. So none is given until a
dry run has shown that all are free.
"""

from collections.abc import Sequence

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.kinds import VOLUME, VOLUME_CLAIM
from closeknit.adapters.kubernetes.objects.settings import LIVE
from closeknit.adapters.kubernetes.objects.store import Name
from closeknit.adapters.kubernetes.volumes import claims
from closeknit.adapters.kubernetes.volumes.offers import choose
from closeknit.binder.actuate.direct.gang_binding import GangBinding
from closeknit.binder.context import LeaderContext
from closeknit.binder.writes import volumes
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import Object


class Provisioning:
    """The volumes of all gangs are chosen together, as the plan has counted them."""

    def __init__(self, leader: LeaderContext, cluster: Translation, gangs: Sequence[GangBinding]) -> None:
        self._leader = leader
        self._nodes: dict[Name, str] = {}
        for gang in gangs:
            for name, node in gang.volumes.items():
                if name in cluster.offers:
                    self._nodes.setdefault(name, node)
        self._chosen = choose(cluster.offers, self._nodes)

    def begin(self, gang: GangBinding) -> None:
        """Nothing is written unless all of its pre-made volumes are still free."""
        try:
            due = {name: one for name in gang.volumes if (one := self._still_open(name))}
            given = [(self._volume(name, claim), claim, self._nodes[name]) for name, claim in due.items()]
            kept = [(volume, claim) for volume, claim, _ in given if volume]
            for dry_run in (True, False) if len(kept) > 1 else (False,):
                for pair in kept:
                    volumes.keep(self._leader, *pair, dry_run)
            for volume, claim, node in given:
                if not volume:
                    volumes.select(self._leader, claim, node, gang.name)
        except ApiError as error:
            gang.failure = error
        else:
            self._nodes = {name: node for name, node in self._nodes.items() if name not in gang.volumes}
            self._leader.journal.amend(gang.intent, selected=True)

    def _still_open(self, name: Name) -> Object | None:
        """The claim, unless a volume is on its way to it."""
        claim = self._leader.cache.named(VOLUME_CLAIM, "/".join(name)) if name in self._nodes else None
        return None if not claim or claims.volume_named(claim) or claims.selected_node(claim) else claim

    def _volume(self, name: Name, claim: Object) -> Object | None:
        """None if one is to be made."""
        if name not in self._chosen:
            raise ApiError(409, f"{self._nodes[name]} has no volume left for its claim {name[1]}")
        if (chosen := self._chosen[name]) is None:
            return None
        volume = self._leader.cache.named(VOLUME, chosen.name)
        if not (volume and claims.is_available(volume, LIVE) and claims.suits(volume, claim)):
            raise ApiError(409, f"the PersistentVolume {chosen.name} has been taken")
        return volume
