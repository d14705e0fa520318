"""The largest input that is accepted. Each is well above what 100,000 GPUs need."""

MAX_NODES = 200_000
MAX_LISTED_NODES = 500_000
"""That the ranges of all reservations, or of all maintenance windows, expand to."""
MAX_PODS_PER_NODE = 1000
MAX_TINY_PODS = 20_000
"""That one solve places, of pods so small that more than `MAX_PODS_PER_NODE` fit a node."""
MAX_GANGS = 500_000
MAX_HISTORY = 100_000
MAX_REPLICAS = 1_000_000
MAX_ROLES = 64
MAX_LEVELS = 16
MAX_CROSSED_SLICES = 8
"""Entries in the `slices` of a role that names both levels and side levels."""
MAX_GPUS_PER_NODE = 128
MAX_DEVICES_PER_NODE = 1024
MAX_QUEUES = 10_000
MAX_QUEUE_DEPTH = 16
MAX_NAME = 253
MAX_QUANTITY = 2**52  # 4Pi; in thousandths it still fits 64 bits
MAX_SECONDS = 10 * 365 * 86_400
MAX_FAULTS = 100
"""That one error lists."""


class LimitError(ValueError):
    """A value is past a limit. Whoever knows its place makes an `InputError` of it."""
