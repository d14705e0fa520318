"""A cluster's objects, and their translation, of which as much as possible is kept for the next."""

from collections.abc import Iterator
from types import MappingProxyType

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.devices.dra.inventory import origins_on
from closeknit.adapters.kubernetes.devices.dra.selection import Selection
from closeknit.adapters.kubernetes.drafts.tracker import Need
from closeknit.adapters.kubernetes.gangs.groups import GroupIndex, GroupState
from closeknit.adapters.kubernetes.nodes.links import MachineLinks
from closeknit.adapters.kubernetes.nodes.machines import MachineFeatures
from closeknit.adapters.kubernetes.nodes.network.slowdown import in_levels
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.selectors import ExactSelector
from closeknit.adapters.kubernetes.objects.settings import Settings
from closeknit.adapters.kubernetes.objects.store import Name, Store
from closeknit.adapters.kubernetes.pods.consumers import within_limits
from closeknit.adapters.kubernetes.queues.admitting import admitted
from closeknit.adapters.kubernetes.queues.tree import queues_of
from closeknit.adapters.kubernetes.translation.assembly import Assembly
from closeknit.adapters.kubernetes.translation.budgets import budgets_of
from closeknit.adapters.kubernetes.translation.contested_volumes import in_turns
from closeknit.adapters.kubernetes.translation.followers import with_room_for
from closeknit.adapters.kubernetes.translation.nominations import with_nominees
from closeknit.adapters.kubernetes.translation.result import Translation
from closeknit.adapters.kubernetes.translation.unread import Unread, entries_despite
from closeknit.adapters.kubernetes.translation.variant_choice import choose
from closeknit.models import NODE, ClusterSpares, DisruptionBudget, Round
from closeknit.models.document import collector_paused

_SPARE_FEATURES = 32
"""So many selections, attributes and ports may stay on the machines after their gangs have gone."""


def _needs(groups: list[GroupState]) -> dict[Need, None]:
    needs: dict[Need, None] = {}
    for group in groups:
        if group.tracker and group.tracker.needs:
            needs |= group.tracker.needs
    return needs


def _named(needs: dict[Need, None], sort: str) -> list[str]:
    return [need[1] for need in needs if isinstance(need, tuple) and need[0] == sort]


class Snapshot(Store):
    """Not safe to share between threads. A translation is, and later changes leave it as it is."""

    _settings: Settings | None = None
    unread: Unread = MappingProxyType({})
    """The kinds that the cluster has, and whose objects here may be incomplete or out of date."""

    def translate(self, now: float, settings: Settings) -> Translation:
        """`now` is in seconds since 1970. A malformed object gives a warning or a gang on hold."""
        with collector_paused():
            groups = self._follow(now, settings)
            found = self._assemble(groups, now, settings)
            trackers = (group.tracker for group in groups if group.tracker and group.tracker.variants)
            variants = {pod: own for tracker in trackers for pod, own in tracker.variants.items()}

            def under(choices: dict[Name, int]) -> Translation:
                nonlocal found
                if choices != self._cluster.choices:
                    self._cluster.choices = choices
                    found = self._assemble(self._groups.retranslated(), now, settings)
                return found

            return choose(found, variants, settings.context.has_network, under)

    def _follow(self, now: float, settings: Settings) -> list[GroupState]:
        is_new = settings != self._settings
        if is_new:
            self._settings, self._features, self._assembly = settings, MachineFeatures(), Assembly(settings)
            self._cluster, self._links = ClusterIndex(self, settings), MachineLinks(self)
            self._groups = GroupIndex(self, self._cluster)
        changed = self._take_changes(everything=is_new)
        if self._cluster.refresh(changed, now) or changed.keys() - {kinds.POD}:
            self._groups.forget_stale()
        pods = changed.get(kinds.POD, {})
        if not is_new and changed.keys() & {kinds.NATIVE_GROUP, kinds.COMPOSITE_GROUP}:
            pods |= {(pod.namespace, pod.name): None for pod in self._groups if "schedulingGroup" in pod.spec}
        self._groups.regroup(pods)
        groups = self._groups.translated()
        # The gangs decide which labels are levels, and are told in turn which could not be.
        of_spares = (self._cluster.level_called(one.level) for one in settings.spares if one.level)
        if self._cluster.make_room_for(frozenset([*_named(_needs(groups), "level"), *of_spares])):
            groups = self._groups.retranslated()
        # One gang's selectors decide where another is cut into roles.
        exact = {need.selector for need in _needs(groups) if isinstance(need, ExactSelector)}
        if self._cluster.tell_apart_by(exact):
            groups = self._groups.retranslated()
        return groups

    def _wanted(self, needs: dict[Need, None]) -> MachineFeatures:
        """Machines that change make the solver index the cluster again, so what was wanted stays a while."""
        selections = frozenset(need for need in needs if isinstance(need, Selection))
        attributes, resources = frozenset(_named(needs, "attribute")), frozenset(_named(needs, "resource"))
        now = MachineFeatures(selections, attributes, resources)
        old = self._features
        both = MachineFeatures(
            old.selections | selections, old.attributes | attributes, old.resources | resources
        )
        if sum(map(len, vars(both).values())) - sum(map(len, vars(now).values())) <= _SPARE_FEATURES:
            return both
        self._cluster.inventory.keep_only(selections)
        return now

    def _spares(self, settings: Settings, warnings: list[str]) -> Iterator[ClusterSpares]:
        for one in settings.spares:
            level = self._cluster.level(self._cluster.level_called(one.level)) if one.level else None
            if level is None or level.name not in (None, NODE):
                yield one.replace(level=level and level.name)
            else:
                warnings.append(
                    f"no spares are kept by {one.level}: {level.fault or 'it is no level above the node'}"
                )

    def _assemble(self, groups: list[GroupState], now: float, settings: Settings) -> Translation:
        cluster, needs = self._cluster, _needs(groups)
        self._features = self._wanted(needs)
        hardware = self._links.over(*cluster.build(self._features))
        warnings = [*cluster.warnings, *self._links.warnings, *_named(needs, "warning")]
        budgets = budgets_of(self, self._groups, warnings)
        entries = [entry for group in groups for entry in group.entries]
        if self.unread:
            entries = list(entries_despite(self.unread, groups))
            warnings += [f"{kind!r} cannot be read: {cause}" for kind, cause in self.unread.items()]
        sharers = ((one.tracker, one.entries) for one in groups if one.tracker and one.tracker.consumers)
        entries = within_limits(entries, sharers)
        entries = with_nominees(entries, self._groups, self, cluster)
        gangs, origins = self._assembly.gangs(entries, needs, budgets, now)
        machines, nodes = hardware = cluster.storage.over(hardware, _named(needs, "volumes"), gangs)
        if _named(needs, "turn"):
            gangs = in_turns(gangs, origins, hardware)
        gangs = with_room_for(needs, gangs, origins, hardware)
        warnings += cluster.storage.warnings
        gangs, queues = admitted(entries, origins, gangs, queues_of(self, cluster, gangs, warnings))
        carried = (gang.labels_of(role) for gang in gangs for role in gang.roles)
        labels = {label for own in carried for label in own} if budgets else ()
        if (options := settings.options).slowdown:
            options = options.replace(
                slowdown=in_levels(options.slowdown, cluster.main_level_called, warnings.append)
            )
        stated = {
            "levels": tuple(cluster.network.main),
            "side_levels": tuple(cluster.network.side),
            "level_costs": cluster.network.costs,
            "boundary": cluster.network.boundary,
            "machines": machines,
            "nodes": nodes,
            "queues": queues,
            "gangs": gangs,
            "disruption_budgets": tuple(
                DisruptionBudget(selector={selector.label: "true"}, pods=pods)
                for selector, pods in budgets
                if selector.label in labels
            ),
            "spares": tuple(self._spares(settings, warnings)),
            "options": options if options.model_fields_set else None,
        }
        round = Round().model_copy(update={field: value for field, value in stated.items() if value})
        slices = cluster.inventory.on_node
        return Translation(
            origins,
            lambda node: origins_on(slices.get(node, [])),
            round,
            tuple(warnings),
            min(filter(None, (cluster.stale_at, self._assembly.stale_at)), default=None),
            cluster.storage.offers,
            cluster.gpus_in_service() if settings.source.has_binder else {},
        )
