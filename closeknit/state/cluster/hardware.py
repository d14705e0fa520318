"""All that follows from the empty cluster. It depends on no gang, so it lasts from round to round."""

from closeknit.models import Round
from closeknit.state.cluster.best_locality import BestLocality
from closeknit.state.cluster.least_excess import LeastExcess
from closeknit.state.cluster.slots import Slots
from closeknit.state.cluster.tree import Cluster


class Hardware:
    def __init__(self, round: Round) -> None:
        self.cluster = Cluster(round)
        self.slots = Slots(self.cluster, round.boundary)
        self.least_excess = LeastExcess(self.cluster, self.slots, round.boundary)
        self.best_locality = BestLocality(self.slots)
