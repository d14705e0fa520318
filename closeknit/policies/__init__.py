"""Who runs on which type of GPU, and for what share of the time: Gavel's policies, and its rounds."""

from closeknit.policies.accounts import Account, Books
from closeknit.policies.catalogue import find_policy, policy_names
from closeknit.policies.jobs import Entity, Job, Pool
from closeknit.policies.model import Model, Shares, View
from closeknit.policies.policy import Policy
from closeknit.policies.program import Program
from closeknit.policies.sharing import TimeSharing

__all__ = [
    "Account",
    "Books",
    "Entity",
    "Job",
    "Model",
    "Policy",
    "Pool",
    "Program",
    "Shares",
    "TimeSharing",
    "View",
    "find_policy",
    "policy_names",
]
