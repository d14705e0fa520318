from closeknit import solve
from closeknit.binder.board.rough_starts import rough_starts
from closeknit.models import Round
from closeknit.state.standing import Standing


def gang(name, hours, gpus=8, pods=1, on=None, waited=0, **role):
    roles = [{"name": "w", "gpus": gpus, "replicas": pods, **role}]
    placement = [{"role": "w", "index": 0, "node": on}] if on else []
    return {"name": name, "duration": f"{hours}h", "waited": waited, "roles": roles, "placement": placement}


def hours(*gangs):
    """On n1, which is free in one hour, and n2, half of which is free in two and the rest in ten."""
    running = gang("a", 1, on="n1"), gang("b", 2, 4, on="n2"), gang("c", 10, 4, on="n2")
    nodes = [{"name": name, "gpus": 8, "labels": {"name": name}} for name in ("n1", "n2")]
    round = Round.parse({"nodes": nodes, "gangs": [*running, *gangs]})
    return {name: start / 3600 for name, start in rough_starts(Standing(round), solve(round, 0)).items()}


def test_each_takes_the_next_gpus_in_its_turn():
    queue = gang("first", 3, waited=30), gang("half", 9, 4, waited=20), gang("last", 1, waited=10)
    assert hours(*queue) == {"first": 1, "half": 2, "last": 4}


def test_a_short_gang_goes_before_a_booking_and_a_long_one_after_it():
    """`wide` has booked both nodes from hour 10 to hour 15."""
    queue = gang("wide", 5, pods=2, waited=30), gang("short", 2, waited=20), gang("long", 20, waited=10)
    assert hours(*queue) == {"short": 1, "long": 15}


def test_only_the_nodes_that_suit_it_count():
    assert hours(gang("picky", 1, nodeSelector={"name": "n2"}), gang("huge", 1, pods=3)) == {"picky": 10}
