"""Pin gated pods to their planned nodes, for kube-scheduler to bind. docs/binder-design.md says why so."""
