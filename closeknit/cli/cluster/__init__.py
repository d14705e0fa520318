"""The commands that reach a Kubernetes cluster."""
