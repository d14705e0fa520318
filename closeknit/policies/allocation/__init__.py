"""One policy's allocation for a set of jobs, with no rounds and no clock."""

from closeknit.policies.allocation.decide import allocate
from closeknit.policies.allocation.document import Allocation, Demand

__all__ = ["Allocation", "Demand", "allocate"]
