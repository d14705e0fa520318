"""Where a pod's volumes let it run, as kube-scheduler decides it."""
