"""Exclusive placement, as JobSet and LeaderWorkerSet have it: each set of pods has a domain to itself.

Their webhooks spell it out as affinities and node selectors that differ from set to set, and so would take a
role for each. The rule is stated once instead, and what it implies is left out.
"""

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.drafts.draft import Colocation, Draft, Pods
from closeknit.adapters.kubernetes.drafts.tracker import Followers
from closeknit.adapters.kubernetes.objects.fields import texts
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.selectors import PodSelector


def each_alone(draft: Draft, sets: list[Pods], key: str, others: PodSelector, label: str, asker: str) -> None:
    """`label` tells the sets apart, and `others` finds the pods of all sets, of this gang or not."""
    if (level := draft.level(key, True, asker)) is None:
        return
    draft.rules.append(Colocation(sets, level, True, True, exclusive=len(sets) > 1))
    keep_others_out(draft, [pod for pods in sets for pod in pods], key, others, label, asker)
    for pods in sets:
        selecting = {pod: texts(pod.spec, "nodeSelector").get(key) for pod in pods}
        leader = next((pod for pod in pods if pod.node and selecting[pod] is None), None)
        if leader and (domain := draft.tracker.ask(_domain, draft.tracker.cluster, leader.node, key)):
            draft.implied_selectors |= {pod: key for pod in pods if selecting[pod] == domain}


def keep_others_out(draft: Draft, pods: Pods, key: str, others: PodSelector, label: str, asker: str) -> None:
    """Only the pods of other sets: DaemonSets run everywhere."""
    own = set(pods)
    if strangers := [pod for pod in draft.pods if pod not in own and others.selects(pod)]:
        draft.apart([pods, strangers], key, True, asker)
    draft.relate("antiAffinity", pods, others, key, True, asker)
    draft.exclusive |= {(pod, key): (label, others) for pod in pods}


def await_followers(draft: Draft, leaders: Pods, key: str, pods: int, gpus: int | None = None) -> None:
    """So many pods are to join each of these leaders, once it has a node."""
    waiting = frozenset(pod.name for pod in leaders if not pod.node)
    if waiting and pods > 0 and gpus != 0 and (level := draft.tracker.level(key).name):
        draft.tracker.needs[Followers(draft.tracker.namespace, waiting, level, pods, gpus)] = None


def implies(draft: Draft, pod: PodInfo, key: str, selector: PodSelector, attracts: bool) -> bool:
    """Whether this required term of a pod is one that the webhook wrote."""
    if (pod, key) not in draft.exclusive:
        return False
    label, others = draft.exclusive[pod, key]
    own = (pod.labels.get(label),)
    if attracts:
        return selector.tests == ((label, "In", own),) and selector.selects(pod)
    within = others.namespaces in (None, selector.namespaces)
    return within and (label, "Exists", ()) in selector.tests and (label, "NotIn", own) in selector.tests


def _domain(cluster: ClusterIndex, node: str, key: str) -> str | None:
    return cluster.hosts[node].labels.get(key) if node in cluster.hosts else None
