"""What the cluster is told about each gang: pod conditions, Events and PodGroup status."""
