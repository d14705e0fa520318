"""What any controller needs of Kubernetes: a client, a watched cache, leader election, and health."""
