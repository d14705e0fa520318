"""Time-sharing on a live cluster: the simulator's policies and rounds, as a `RoundPolicy` of the binder.

Where Gavel has gRPC, there are evictions and one custom resource. A PodLease is named by its pod's uid, and
goes with the pod. Rank 0 applies its `report` of `steps` and `seconds` from a background thread, and stops if
the answer says `ended`. An admission policy takes that write only from a token that is bound to the pod. A
report that makes no sense is ignored, with a `TimeSharing` Event.

At the end of a round the binder lists the PodLeases, plans the next round and writes that to its journal. For
each gang that leaves it dry-runs the evictions, takes off the Job's finalizer, sets `ended` and evicts. If a
shell swallows the kubelet's SIGTERM, `ended` stops the job. New pods are bound once the old have ended.

The finalizer `batch.kubernetes.io/job-tracking` comes off, as when a Job is suspended, so that the pod is not
counted at all. A `podFailurePolicy` alone would spare the retries but not the wait, which the Job controller
doubles with each failed pod.

One solve plans all turns, with no patience. Gangs that could stay are moved only if that runs more GPUs, and
a turn that finds no place is skipped. Idle GPUs go to the gang that has waited longest, or under a queue or a
user's policy to one that is due. A gang of which a pod has succeeded stays for one more round. Another
`--policy` keeps the measured rates, and begins new accounts. Gangs have no teams, so water filling has one
level.
"""
