"""All that follows from the empty cluster. It depends on no gang, so it lasts from round to round."""

from closeknit.models import Round
from closeknit.state.best_locality import BestLocality
from closeknit.state.cluster import Cluster
from closeknit.state.least_excess import LeastExcess
from closeknit.state.slots import Slots


class Hardware:
    def __init__(self, round: Round) -> None:
        self.cluster = Cluster(round)
        self.slots = Slots(self.cluster, round.boundary)
        self.least_excess = LeastExcess(self.cluster, self.slots, round.boundary)
        self.best_locality = BestLocality(self.cluster)
