"""Where a pod's volumes let it run, as kube-scheduler decides it.

- With a bound claim, a pod keeps to the volume's node affinity, and to its zone and region labels.
- It waits if its claim is missing, `Lost` or being deleted, or is neither `bind-completed` nor
  `WaitForFirstConsumer`.
- With a claim that waits for its first consumer, it may use the nodes with a free volume that suits, and
  those for which the class can make one: by `allowedTopologies`, CSIStorageCapacity and the selected node.
- It waits while another pod holds its `ReadWriteOncePod` claim. That pod is not preempted for it.
- It keeps to the nodes that are below their CSINode's limit. A volume that pods share counts once, and so
  does one that is still attached.

No pre-made volume serves two claims. Local volumes are the resource `volumes/CLASS` of their nodes, so the
solver chooses among them, and a limit is the resource `attachable-volumes/DRIVER`. Volumes that several nodes
reach are dealt out to the waiting pods beforehand, the most urgent first.

The pods of a gang that share an unbound claim for one node go to one node. Of several gangs that wait for
such a claim, or for a `ReadWriteOncePod` claim, only the most urgent is planned. In-line disks of EBS, GCE,
iSCSI and RBD exclude each other as in kube-scheduler.
"""
