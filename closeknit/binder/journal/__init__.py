"""What outlives a leader: its unfinished work, and what it has seen.

It is the ConfigMap `closeknit-journal`: gzipped JSON with a `version`. One key has the held places, recent
bindings, the hour's evictions and the reservations. A second has what the cluster does not show: the binder's
flags, broken gangs, victims, and finished pods that were deleted. A batch that would take it past 900 kB is
refused.
"""
