"""The codes by which a plan says why a gang waits. Each keeps its meaning. Later releases may add more."""

from typing import Annotated

from closeknit.models.codes import Coded

REASONS = {
    "hold": "The gang has a `hold`.",
    "invalid": "The gang is not valid, and the round asked that such a gang wait.",
    "nodes": "A role may use no node, by cordons, selectors or taints.",
    "devices": "No node has the devices that a pod asks for, or the free ones break a rule on devices.",
    "resources": "The nodes have too little of a resource other than GPUs.",
    "maintenance": "The nodes that suit it go into maintenance before it would end.",
    "capacity": "Too few of the GPUs that suit it are free.",
    "topology": "There is room, but not within the levels that it requires.",
    "quota": "A queue's quota, limit or guarantee leaves no room for it.",
    "reservation": "Its room is reserved for another gang.",
    "patience": "It holds out for a tighter place.",
    "restart": "Its room is held for a gang that restarts.",
    "spares": "Its room is kept as spare nodes, or its own spares do not fit.",
    "evictions": "It would start by evictions, which are off or spent for this hour.",
    "minRuntime": "It would start by evictions, were its victims old enough. `onlyMinRuntime` says when.",
    "preemption": "Its room is freed for a gang that comes after it.",
    "affinity": "The free room breaks a required affinity.",
    "antiAffinity": "The free room breaks a required anti-affinity.",
    "exclusive": "The free room lies in a domain that it, or another gang, will not share.",
    "spread": "The free room breaks a required spread.",
    "rules": "There is room, but no place was found that keeps all rules, the user's own among them.",
}

CAUSES = {
    # The gang.
    "hold": "`detail` is its `hold`.",
    "invalid": "It has a fault, of the code `error`, at `path` within the gang. `detail` says what is wrong.",
    "role": "The next causes are of this `role`.",
    "needsPods": "It needs `pods` pods of `gpus` GPUs each.",
    "needsDevices": "A pod needs `gpus` of these `models`, `memory`, `locality` and `bandwidth`; `nics`, "
    "`paired` with them if that is 1; and devices for `requests`, with one value of the `attributes`.",
    # No node suits a pod.
    "noNodes": "The round has no node with a machine.",
    "noUsableNode": "It may use none of the `nodes` nodes.",
    "excluded": "The `rule` closes `nodes` nodes to it. `detail` says how.",
    "noSuchModel": "No node has a GPU of its `models`.",
    "models": "The cluster has these `models`, and so many `others`.",
    "noModels": "No GPU states its model.",
    "inNoNode": "No node that it may use has the devices of one pod.",
    "leftToChance": "The node picks its GPUs, and on no node does every choice suit it.",
    "podTooLarge": "A pod needs this `amount` of a `resource`, and no node that suits it has over `most`.",
    "maintenance": "The `nodes` nodes that suit it go into maintenance before it ends.",
    # Too little room.
    "tooFewGpus": "It needs `gpus` in one domain of `level`, or with none in the cluster. `free` are free.",
    "tooFewSlots": "The nodes that suit it have `room` for so many pods.",
    "tooFewResources": "What is free of these `resources` leaves `room` for so many pods.",
    "evenIfEmpty": "That is so even on the empty cluster.",
    "lessMaintenance": "That leaves out the nodes that go into maintenance before it ends.",
    # The network.
    "noDomain": "No domain of `level` has room for them.",
    "noSideDomain": "No domain of the side `level` has room for its `pods`.",
    "noCommonDomain": "Each role has room in some domain of `level`, but none has room for all.",
    "tooFewSlices": "It needs `slices` of `size` pods, each in one domain of `level`, and so many `fit`.",
    "bestDomain": "The best `domain` has `room` for so many pods.",
    "widerLevel": "A domain of this `level` would hold it.",
    "roomInCluster": "The cluster has `room` for so many pods.",
    "patient": "It takes a worse place in `seconds`.",
    "tighterPlace": "It could start now, and waits for a place with no more excess `hops` than these.",
    # Other gangs.
    "started": "That is so once these `gangs`, and so many `others`, have started.",
    "othersStarted": "That is so once the plan's other gangs have started.",
    "ahead": "The turn of those gangs comes before its own.",
    "shortBefore": "It did not fit before the plan either: in a domain of `level`, if that is named.",
    "beforePlan": "That is so before the plan's evictions.",
    "reservedForAnother": "Its room is in the `nodes` nodes that are reserved for `gang`.",
    "backfill": "Only gangs that end within `seconds` may use those.",
    # Nodes set aside.
    "heldForRestart": "Its room is held for `gang`, which restarts.",
    "keptAsSpares": "Its room is in `nodes` spare nodes.",
    "noRoomForSpares": "It fits, but not with its `nodes` spare nodes in each domain of `level`.",
    # Another rule.
    "refused": "The `rule` forbids it. `detail` says how.",
    "roomBreaksRules": "There is room for its `pods`, but the best place breaks the rule that follows.",
    "noJointPlace": "Each role has room, but no place was found for all together.",
    "leftWaiting": "It would fit, but the solution that was read from another solver does not start it.",
    # Why nobody is evicted for it.
    "backsOff": "It has just been evicted, and evicts nobody yet.",
    "noVictims": "It may preempt no running gang.",
    "victimsOfNoUse": "No way was found to make room from the `gpus` that it may preempt.",
    "notPreemptible": "The gangs of lower priority on so many `gpus` are not preemptible.",
    "withinMinRuntime": "The gangs of lower priority on so many `gpus` have not run for `minRuntime`, which "
    "is `seconds` long.",
    "onlyMinRuntime": "If nothing else changes, it can start in `seconds`, when these `gangs` are old enough "
    "to be evicted. In a round with a `now`, `until` is that time.",
    "ageUnknown": "These `gangs` have no `ranFor`, so their age is counted from now.",
    "needsEvictions": "It would start if so many `pods` were evicted.",
    "evictionsOff": "Evictions are off.",
    "evictionsSpent": "The hour's evictions are spent for `seconds`. With a `now`, `until` is that time.",
    # What the plan does for it.
    "released": "It has been broken for `seconds`, so its pods are released.",
    "reserved": "So many `nodes` are reserved for it.",
    "expectedStart": "Those are expected to be free in `seconds`.",
}

ReasonCode = Annotated[str, Coded("ReasonCode", "Why a gang waits. Later releases may add codes.", REASONS)]
CauseCode = Annotated[
    str,
    Coded("CauseCode", "One clause of a reason, with its `values`. Later releases may add codes.", CAUSES),
]
