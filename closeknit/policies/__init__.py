"""Who runs on which type of GPU, and for what share of the time: Gavel's policies, and its rounds."""

from closeknit.policies.catalogue import find_policy, policy_names
from closeknit.policies.jobs import ActiveJob, Entity, GpuPool
from closeknit.policies.lp.program import Program
from closeknit.policies.model import Model, Shares, View
from closeknit.policies.policy import Policy
from closeknit.policies.rounds.history import Account, UsageHistory
from closeknit.policies.rounds.mechanism import TimeSharing

__all__ = [
    "Account",
    "ActiveJob",
    "Entity",
    "GpuPool",
    "Model",
    "Policy",
    "Program",
    "Shares",
    "TimeSharing",
    "UsageHistory",
    "View",
    "find_policy",
    "policy_names",
]
