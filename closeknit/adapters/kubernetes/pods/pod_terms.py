"""The pods that a term of an affinity or a spread selects, as kube-scheduler reads it."""

from dataclasses import replace

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects.fields import Raw, listed, mapping, texts
from closeknit.adapters.kubernetes.objects.kinds import NAMESPACE
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.selectors import PodSelector, Test, passes, tests_of
from closeknit.adapters.kubernetes.objects.store import Store

_NAME = "kubernetes.io/metadata.name"


def selector_of(draft: Draft, pod: PodInfo, term: Raw, attracts: bool = False) -> PodSelector | None:
    """None if it selects no pod. Only a term that repels selects a namespace of unknown labels."""
    if term.get("labelSelector") is None:
        return None
    own = (
        (key, operator, (pod.labels[key],))
        for keys, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in listed(term, keys)
        if key in pod.labels
    )
    tests = tuple(sorted({*tests_of(mapping(term, "labelSelector")), *own}))
    return replace(_namespaces(draft, term, attracts), tests=tests)


def _namespaces(draft: Draft, term: Raw, attracts: bool) -> PodSelector:
    tracker, named = draft.tracker, set(map(str, listed(term, "namespaces")))
    if term.get("namespaceSelector") is None:
        return PodSelector(tuple(sorted(named)) or (tracker.namespace,), ())
    if not (tests := tests_of(mapping(term, "namespaceSelector"))):
        return PodSelector(None, ())
    known: dict[str, bool] = tracker.ask(_verdicts, tracker.store, tests)
    by_name = [test for test in tests if test[0] == _NAME]
    is_sure = len(by_name) == len(tests)
    if not is_sure and not known and not tracker.source.is_complete:
        cause = "its namespaceSelector needs the labels of the Namespaces, which are not in the files"
        if attracts:
            draft.wait(cause)
        else:
            draft.warn(f"{cause}, so it is taken to select them all")

    def verdict(name: str) -> bool:
        return (is_sure or not attracts) and passes(by_name, {_NAME: name})

    verdicts = {name: verdict(name) for _, _, values in by_name for name in values} | known
    verdicts |= dict.fromkeys(named, True)
    if verdict(""):  # any name that no test lists
        return PodSelector(None, (), tuple(sorted(name for name in verdicts if not verdicts[name])))
    return PodSelector(tuple(sorted(name for name in verdicts if verdicts[name])), ())


def _verdicts(store: Store, tests: tuple[Test, ...]) -> dict[str, bool]:
    return {
        name: passes(tests, texts(raw["metadata"], "labels") | {_NAME: name})
        for (_, name), raw in store.all(NAMESPACE).items()
    }
