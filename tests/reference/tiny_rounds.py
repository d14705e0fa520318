"""Random rounds that mix every rule, and are small enough for the brute-force search."""

import math
import random

from hypothesis import note, strategies

from closeknit.models import Plan, Round
from tests.reference import caps, tiny_clusters, tiny_gangs
from tests.reference.brute_force import Search, fits
from tests.reference.changes import Change, Seat, plan_of
from tests.reference.dice import FEATURES, Dice
from tests.reference.facts import Facts
from tests.reference.packing import packings
from tests.reference.tiny_live_facts import LIVE_FACTS
from tests.reference.tiny_refinements import refine_cluster, refined

__all__ = ["FEATURES", "live_round", "tiny_round", "tiny_rounds"]

MOST_PLANS = 1_000_000
"""The product of all gangs' options, of which the search cuts nearly all."""


def tiny_rounds(features=None, live=False):
    """Draws only a seed: Hypothesis' own draws favour the simplest values, which seldom contend.

    If `live`, half of the rounds also state some of what only a live cluster knows.
    """

    def drawn(seed):
        note(f"{'live' if live and seed % 2 else 'tiny'}_round({seed}, {features!r})")
        return (live_round if live and seed % 2 else tiny_round)(seed, features)

    return strategies.integers(0, 2**32).map(drawn)


def tiny_round(seed, features=None):
    """It uses the basic rules and these of FEATURES, with what they need. By default it draws some."""
    dice = Dice(seed, features)
    cluster = tiny_clusters.cluster(dice)
    refine_cluster(dice, cluster)
    sizes = [len(machine.gpus) for machine in Facts(Round.parse(cluster)).machines.values()]
    running = _running(dice, cluster)
    waiting = _waiting(dice, cluster, sizes, running)
    if dice.has("reservations", 0.8):
        # Mostly it cannot start while anything runs, so that its reservation holds.
        whole_cluster = {
            "name": "worker",
            "replicas": min(4, sum(map(bool, sizes)) or 1),
            "gpus": max(sizes) or 1,
        }
        waiting.append(
            waiting[0] | {"name": "large", "roles": [whole_cluster], "affinity": [], "antiAffinity": []}
        )
        waiting[-1]["spread"] = [rule | {"roles": []} for rule in waiting[0].get("spread", ())]
    gangs = running + waiting
    _set_clocks(dice, gangs)
    if dice.has("reservations"):
        nodes = [node["name"] for node in cluster["nodes"]]
        owners = [waiting[-1], *dice.sample(gangs[:-1], min(len(gangs) - 1, dice.randint(0, 1)))]
        cluster["reservations"] = [{"gang": gang["name"], "nodes": dice.sample(nodes, 2)} for gang in owners]
    if dice.has("preemption", 0.15):
        backoff = {"gang": waiting[0]["name"], "nodes": [], "evictsAfter": dice.choice([0, 600])}
        if all(one["gang"] != backoff["gang"] for one in cluster.get("reservations", ())):
            cluster["reservations"] = [*cluster.get("reservations", ()), backoff]
    caps.add_to(dice, cluster, gangs)
    dice.shuffle(gangs)
    return _shrunk(Round.parse(cluster | {"gangs": gangs}))


def live_round(seed, features=None, facts=None):
    """A tiny round with these of LIVE_FACTS. By default it draws some."""
    dice, round = random.Random(f"live {seed}"), tiny_round(seed, features)
    for name, state in LIVE_FACTS.items():
        if name in facts if facts else dice.random() < 0.5:
            round = state(dice, round)
    return _shrunk(Round.parse(dict(round)))


def _running(dice, cluster):
    evicts = dice.features & {"moves", "preemption"}
    gangs = []
    for number in range(
        dice.randint(2, len(cluster["nodes"]) + 1) if evicts else dice.randint(bool(dice.features), 3)
    ):
        grows, breaks = dice.has("growth", 0.6), dice.has("repair", 0.7 if number < 2 else 0)
        large = grows or breaks or dice.has("elastic", 0.5)
        small = [1 if dice.has("moves", 0.7) else dice.choice([1, 2, 2, 4 if evicts else 1])] * 4
        gang = tiny_gangs.gang(dice, f"r{number}", small, 4 if large else dice.choice([1, 1, 1, 2]))
        gang = refined(dice, gang)
        if dice.has("preemption", 0.8):
            gang |= {"preemptible": True, "priority": dice.choice([-2, -1, -1, 0, 1])}
        if dice.has("moves", 0.8):
            gang["movable"] = True
        if evicts:
            gang["ranFor"] = dice.choice([None, None, 60, 600, 600, 3600, 3600, 3600])
            gang["sinceCheckpoint"] = 90 if gang["ranFor"] == 3600 and number % 2 else None
        if pods := _seated(dice, Facts(Round.parse(cluster | {"gangs": [*gangs, gang]})), grows):
            if breaks:
                lost = dice.choice(pods)
                pods.remove(lost)
                if not pods or dice.random() < 0.5:
                    pods = sorted([*pods, lost | {"node": "gone"}], key=lambda pod: pod["index"])
            gangs.append(gang | {"placement": pods})
    return gangs


def _seated(dice, facts, at_minimum):
    """Pods for the last gang, on free devices. They ignore its rules between pods, as facts may."""
    gang, seats = facts.round.gangs[-1], []
    nodes = dice.sample(list(facts.nodes), len(facts.nodes))
    if gang.movable:
        # Small gangs that are scattered over all nodes are the ones worth moving.
        nodes.sort(key=lambda node: any(seat.node == node for seat in facts.all_held))
    for role in gang.roles:
        for index in range(role.minimum if at_minimum else role.replicas):
            if seats and dice.random() < 0.5:
                dice.shuffle(nodes)
            for node in nodes:
                there = [seat for seat in (*facts.all_held, *seats) if seat.node == node]
                if found := list(packings(facts, there, [Seat(gang.name, role.name, index, node)])):
                    seats += dice.choice(found)
                    break
            else:
                return []
    (placement,) = plan_of([Change(gang.name, "add", tuple(seats))]).placements
    return [pod.model_dump() for pod in placement.pods]


def _waiting(dice, cluster, sizes, running):
    """Gangs that could mostly start alone, and that together often ask for more than is free."""
    fixed = [gang for gang in running if not gang.get("preemptible") and not gang.get("movable")]
    evicts = len(fixed) < len(running)

    def starts(gang, beside):
        return fits(Round.parse(cluster | {"gangs": [*beside, gang]}), Plan(placements=()), gang["name"])

    gangs = []
    for number in range(dice.choice([1, 2, 2, 3, 3] if evicts else [1, 2, 3, 3, 4, 4])):
        blocked = evicts and number == 0
        for tries_left in reversed(range(dice.choice([1, 8, 8, 8, 8, 8, 8, 8]) + 10 * blocked)):
            gang = tiny_gangs.gang(dice, f"g{number}", sizes, dice.choice([1, 2, 4]) if blocked else 4)
            gang = refined(dice, gang)
            hasty = gang | {"topology": gang["topology"] | {"patience": 0}, "affinity": []}
            if starts(hasty, fixed) and not (blocked and tries_left > 4 and starts(hasty, running)):
                break
        gangs.append(gang)
    return gangs


def _set_clocks(dice, gangs):
    for gang in gangs if dice.features else ():
        if "placement" in gang:
            gang["waited"] = dice.choice([600, 600, 900] if dice.has("overdue", 0.8) else [0, 60, 300])
        else:
            gang["waited"] = dice.choice(
                [1800, 1800, 2400] if dice.has("starvation", 0.5) else [0, 0, 60.5, 900]
            )
    # The rules leave open which of two gangs that have waited alike is first counted against a quota.
    for position, gang in enumerate(gangs) if dice.has("quotas") else ():
        gang["waited"] += position


def _shrunk(round):
    """Takes options from the gang that has most, until the search is short."""
    while math.prod((sizes := Search(round).sizes()).values()) > MOST_PLANS:
        largest = max(round.gangs, key=lambda gang: sizes[gang.name])
        instead = [largest.model_copy(update={"movable": False})] if largest.movable else []
        gangs = [each for gang in round.gangs for each in (instead if gang is largest else [gang])]
        round = round.model_copy(update={"gangs": tuple(gangs)})
    return round
