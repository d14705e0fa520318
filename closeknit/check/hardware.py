"""All that follows from the empty cluster. It depends on no gang, so it lasts from round to round."""

from closeknit.check.best_locality import BestLocality
from closeknit.check.cluster import Cluster
from closeknit.check.least_excess import LeastExcess
from closeknit.check.slots import Slots
from closeknit.models import Round


class Hardware:
    def __init__(self, round: Round) -> None:
        self.cluster = Cluster(round)
        self.slots = Slots(self.cluster, round.boundary)
        self.least_excess = LeastExcess(self.cluster, self.slots, round.boundary)
        self.best_locality = BestLocality(self.cluster)
