"""Small replays that a reader can check by eye."""

from closeknit.adapters.core.source import Text
from closeknit.adapters.traces.read import trace_from
from closeknit.planning.replay.simulation import Conditions, Simulation
from tests.solver.rounds import round_of


def trace(cluster, text, columns=""):
    header = ",".join(filter(None, ["name,arrival,duration,replicas,gpus", columns]))
    return trace_from(Text("jobs.csv", "\n".join([header, *text.split()])), cluster)


def replay(cluster, text, columns="", placer="solver", conditions=None, **options):
    round = round_of(cluster, **options)
    outcome = Simulation(round, trace(round, text, columns), conditions or Conditions()).run(placer)
    assert not outcome.warnings
    return outcome


def times(outcome):
    return {record.name: (record.start, record.end) for record in outcome.records}
