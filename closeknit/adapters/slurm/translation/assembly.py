"""All of Slurm's listings as one part of a round."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from closeknit.adapters.core.source import Part, SourceLocation, warn
from closeknit.adapters.slurm.records import SlurmPart, SlurmRecord
from closeknit.adapters.slurm.translation.gangs import Fields, SlurmCluster
from closeknit.adapters.slurm.translation.listing import SlurmListing
from closeknit.adapters.slurm.translation.occupancy import GpuOccupancy, NodeHolding
from closeknit.adapters.slurm.translation.queue import RESERVATION, SlurmQueue
from closeknit.adapters.slurm.translation.surroundings import Surroundings
from closeknit.adapters.slurm.values import host_names, moment
from closeknit.models import hostlist
from closeknit.models.errors import Place
from closeknit.models.limits import MAX_NAME, MAX_SECONDS
from closeknit.models.words import counted, some

_BACKFILL_MINUTES = 1440
_BETTER = "`closeknit snapshot --slurm` collects all that is needed."


def translate(parts: Sequence[SlurmPart], others: Sequence[Part]) -> SlurmPart:
    listing, whole = SlurmListing(parts), parts[0].locate(())
    cluster = SlurmCluster(listing, Surroundings(others))
    nodes, occupancy = cluster.nodes, GpuOccupancy(cluster.nodes)
    queue = SlurmQueue(cluster, occupancy)
    gangs, unlisted, windows = list(queue.gangs()), list(occupancy.unlisted()), list(_windows(cluster))
    _warn_of_gaps(cluster, queue, unlisted)
    under_way = {name for window, _ in windows if not window["startsIn"] for name in window["nodes"]}
    fields: Fields = {
        "scheduler": "slurm",
        "machines": nodes.machines,
        "nodes": [nodes.entry(node, name in under_way) for name, node in nodes.by_name.items()],
        "gangs": [*(gang for gang, _ in gangs), *map(_unlisted, unlisted)],
        "maintenance": [window for window, _ in windows],
    }
    if listing.is_live and listing.clock:
        fields["now"] = datetime.fromtimestamp(listing.clock, UTC)
    if listing.settings and listing.settings.has("ClusterName", "SchedulerParameters"):
        fields["options"] = {
            "backfillWindow": 60 * listing.scheduler_parameter("bf_window", _BACKFILL_MINUTES)
        }
    sources: dict[str, list[SlurmRecord | None]] = {
        "nodes": [node.record for node in nodes.by_name.values()],
        "gangs": [*(job for _, job in gangs), *(one.node.record for one in unlisted)],
        "maintenance": [record for _, record in windows],
    }

    def locate(place: Place) -> SourceLocation:
        record = sources[str(place[0])][int(place[1])] if len(place) > 1 and place[0] in sources else None
        return record.locate("") if record else whole

    return SlurmPart(fields, locate, is_live=listing.is_live)


def _windows(cluster: SlurmCluster) -> Iterator[tuple[Fields, SlurmRecord]]:
    """A reservation keeps other jobs off its nodes, and stops none."""
    listing = cluster.listing
    for name, record in listing.reservations.items():
        start, end = record.read("StartTime", moment), record.read("EndTime", moment)
        names = record.read("Nodes", host_names)
        if not names or not start or (end and not listing.until(end)):
            continue
        if record.text("CoreIDs"):
            record.locate("").warn(f"the reservation {name} is of some cores only, and is not used")
            continue
        starts_in = min(listing.until(start), MAX_SECONDS)
        lasts = listing.until(end) - starts_in if end else None
        window = {
            "name": name,
            "nodes": [cluster.nodes[node].name for node in names],
            "startsIn": starts_in,
            "duration": lasts if lasts and lasts <= MAX_SECONDS else None,
            "stops": False,
            "admits": {f"{RESERVATION}{name}": "true"},
        }
        yield window, record


def _unlisted(holding: NodeHolding) -> Fields:
    node = holding.node.name
    return {
        "name": f"unlisted-{node}"[:MAX_NAME],
        "roles": [{"name": "node", "gpus": holding.demand.gpus, "mixModels": True}],
        "placement": [{"role": "node", "index": 0, "node": node, "gpus": holding.gpus}],
    }


def _warn_of_gaps(cluster: SlurmCluster, queue: SlurmQueue, unlisted: list[NodeHolding]) -> None:
    """Each gap is filled so that no job is promised room which is not there."""
    if unlisted:
        gpus, where = (
            sum(one.demand.gpus for one in unlisted),
            hostlist.brief(one.node.name for one in unlisted),
        )
        warn(
            f"no listed job holds {counted(gpus, 'GPU')} in use on {where[:200]}."
            f" They count as held for good. {_BETTER}"
        )
    vague = [
        one
        for one in queue.components
        if one.takes_whole_nodes or (one.holdings and not one.demand.tells_gpus)
    ]
    if vague:
        jobs = some([one.job.name for one in vague])
        warn(f"no file gives the GPUs of the jobs {jobs}. Each counts as taking all that it could. {_BETTER}")
    if cluster.nodes.by_name and not cluster.nodes.fitted:
        warn(f"no file says what Slurm's nodes hold, so they take no jobs. {_BETTER}")
