"""Where each gang's ranks run, so that one which loses its pods can be given the same nodes again."""

import math
from collections.abc import Collection, Iterable, Mapping

from closeknit.adapters.kubernetes import GangOrigin, PodOrigin, Translation
from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.binder.journal.restarts import GangSeats
from closeknit.binder.observed.expectation import job_of, share_of_the_hold
from closeknit.kube.cache import Cache
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import condition, has_ended, uid_of
from closeknit.models import Gang, Pod, Restart, Round
from closeknit.state.aside import spares_level
from closeknit.state.gangs.minimum import has_minimum

_MADE_ROOM = ("EvictionByEvictionAPI", "PreemptionByScheduler")
"""The reasons for which a pod gives its node to somebody else."""
_STILL_ENDING = "its earlier pods are still ending, on the nodes that it is to get back"


def gpu_pods(gang: Gang, origin: GangOrigin) -> dict[tuple[str, int], PodOrigin]:
    roles = {role.name for role in gang.roles if role.gpus}
    return {key: pod for key, pod in origin.pods.items() if key[0] in roles}


class Restarts:
    def __init__(self, cache: Cache, seatings: Mapping[str, GangSeats]) -> None:
        self.seatings, self._cache = dict(seatings), cache
        self._seen: dict[str, GangOrigin] = {}
        self._evicted: set[str] = set()
        self._ends: dict[str, float] = {}
        """When each hold lapses."""

    def give_up(self, uids: Iterable[str]) -> None:
        """These pods are evicted to free their nodes."""
        self._evicted.update(uids)

    def follow(
        self, cluster: Translation, deleted: Mapping[str, Object], faulty: Collection[str], now: float
    ) -> None:
        """`deleted` are the pods gone since the last look, and `faulty` the nodes with a bad GPU."""
        round, earlier = cluster.round, self._seen
        self._seen, self._ends = {name: one for name, one in cluster.gangs.items() if one.ours}, {}
        if not round.options.restart_hold:
            self.seatings = {}
            return
        gangs = {gang.name: gang for gang in round.gangs if gang.name in self._seen}
        for name in gangs.keys() | self.seatings.keys():
            origin, last = self._seen.get(name), earlier.get(name)
            if origin and (origin is last or origin.in_doubt or origin.terms):
                continue
            pods = gpu_pods(gangs[name], origin).values() if origin else ()
            before = last.pods.values() if last and name in self.seatings else ()
            gone = {pod.seat: self._cache.get(pod.uid) or deleted.get(pod.uid) for pod in before}
            self._track(name, pods, gone, now)
            if origin:
                self._describe(gangs[name], pods, round)
        if leaving := [name for name, one in self.seatings.items() if one.left]:
            healthy = {node.name for node in round.nodes if not node.is_closed}.difference(faulty)
            for name in leaving:
                self._count_down(name, round, healthy, now)
        self._evicted = {uid for uid in self._evicted if self._cache.get(uid)}

    def amend(self, round: Round, cluster: Translation, faulty: Collection[str], now: float) -> Round:
        if not self._ends:
            return round
        gangs, up, restarts = {gang.name: gang for gang in round.gangs}, round.nodes_up(), []
        for own, end in sorted(self._ends.items()):
            is_taken = own in gangs and own not in self._seen  # by one of its pods that is ending
            name = shortened(f"{own}~next") if is_taken else own
            gang, seating = gangs.get(name), self.seatings[own]
            if gang and gang.placement and has_minimum(gang, up):
                continue
            pods = gpu_pods(gang, cluster.gangs[name]) if gang else {}
            placed, others = _returning(seating, pods, up.difference(faulty))
            restart = Restart(gang=name, pods=placed, nodes=others, expires_in=math.ceil(end - now))
            restarts.append(restart.replace(yields_above=seating.yields_above, spares=seating.spares))
            is_ready = gang and not gang.placement and not gang.hold
            if gang and is_ready and seating.ending and gang.waited < round.options.restart_hold:
                gangs[name] = gang.replace(hold=_STILL_ENDING)
        return round.replace(gangs=tuple(gangs.values()), restarts=tuple(restarts))

    def next_change(self, round: Round, now: float) -> float:
        ending = {name: self.seatings[name] for name in self._ends if self.seatings[name].ending}
        times = [*self._ends.values(), *(at for one in ending.values() for at in one.left.values())]
        times += (
            now + 1 + round.options.restart_hold - one.waited for one in round.gangs if one.name in ending
        )
        return min((at for at in times if at > now), default=math.inf)

    def _track(
        self, name: str, pods: Collection[PodOrigin], gone: Mapping[str, Object | None], now: float
    ) -> None:
        """`gone` has the last state of the pods that were there before, by seat."""
        bound = {pod.seat: pod.node for pod in pods if pod.node}
        if name not in self.seatings and len(bound) < 2:
            return
        old = self.seatings.get(name) or GangSeats(nodes={})
        left, ending = {seat: at for seat, at in old.left.items() if seat not in bound}, dict(old.ending)
        for seat in [seat for seat in old.nodes if seat not in bound and seat not in left]:
            if (pod := gone.get(seat)) is None:
                left[seat] = now
            elif uid_of(pod) not in self._evicted and not _is_done_with_its_node(pod):
                left[seat] = max(now, moment(pod["metadata"].get("deletionTimestamp")) or 0)
                ending[seat] = uid_of(pod)
        for seat in bound.keys() - old.nodes.keys():  # a successor of another name fills some seat
            if left:
                del left[min(left, key=lambda other: old.nodes[other] != bound[seat])]
        nodes = {seat: node for seat, node in old.nodes.items() if seat in left or seat in bound} | bound
        ending = {seat: uid for seat, uid in ending.items() if seat in left}
        self._keep(name, old.replace(nodes=nodes, left=left, ending=ending))

    def _describe(self, gang: Gang, pods: Collection[PodOrigin], round: Round) -> None:
        """While it is whole, note what its hold will rest on once it is out of sight."""
        seating = self.seatings.get(gang.name)
        if seating and not seating.left and (first := next(self._cache.known(pod.uid for pod in pods), None)):
            described = seating.replace(
                job=job_of(first),
                is_owned=all(pod.recreated for pod in pods),
                yields_above=gang.priority if gang.preemptible else None,
                spares=gang.spares and gang.spares.replace(level=spares_level(round, gang)),
            )
            self._keep(gang.name, described)

    def _count_down(self, name: str, round: Round, healthy: set[str], now: float) -> None:
        """A hold counts from when the last pod has left a healthy node."""
        seating = self.seatings[name]
        ending = {
            seat: uid
            for seat, uid in seating.ending.items()
            if seating.nodes[seat] in healthy and now < seating.left[seat]
            if (pod := self._cache.get(uid)) and not has_ended(pod)
        }
        left = {seat: at if seat in ending else min(at, now) for seat, at in seating.left.items()}
        share = share_of_the_hold(self._cache, seating, not healthy.issuperset(seating.nodes.values()))
        hold = share * round.options.restart_hold
        if len(left) < len(seating.nodes):  # some pods run, and those that went long ago are not restarting
            left = {seat: at for seat, at in left.items() if now < at + hold}
        if hold and now < (end := max(left.values(), default=0) + hold):
            self._ends[name] = end
        else:
            left, ending = {}, {}
        nodes = {s: node for s, node in seating.nodes.items() if s in left or s not in seating.left}
        self._keep(name, seating.replace(nodes=nodes, left=left, ending=ending))

    def _keep(self, name: str, seating: GangSeats) -> None:
        if not seating.nodes:
            self.seatings.pop(name, None)
        elif seating != self.seatings.get(name):
            self.seatings[name] = seating


def _is_done_with_its_node(pod: Object) -> bool:
    """One that exits with 0 when it is deleted has not finished."""
    disruption = condition(pod, "DisruptionTarget")
    if disruption.get("status") == "True" and disruption.get("reason") in _MADE_ROOM:
        return True
    is_cut_short = pod["metadata"].get("deletionGracePeriodSeconds", 0) > 0
    return pod.get("status", {}).get("phase") == "Succeeded" and not is_cut_short


def _returning(
    seating: GangSeats, pods: Mapping[tuple[str, int], PodOrigin], healthy: set[str]
) -> tuple[tuple[Pod, ...], tuple[str, ...]]:
    """The old node of each waiting pod, and the other nodes. Pods without ranks take the seats in order."""
    vacant = {seat: node for seat, node in seating.nodes.items() if seat in seating.left}
    waiting = {key: pod.seat for key, pod in pods.items() if not pod.node}
    nodes = {key: vacant.pop(seat) for key, seat in waiting.items() if seat in vacant}
    nodes |= zip([key for key in waiting if key not in nodes], list(vacant.values()), strict=False)
    placed = (
        Pod(role=role, index=index, node=node) for (role, index), node in nodes.items() if node in healthy
    )
    others = (set(vacant.values()) & healthy).difference(nodes.values())
    return tuple(placed), tuple(sorted(others))
