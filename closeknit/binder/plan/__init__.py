"""From the cluster to the round that is solved, and from its plan to intents. Nothing here writes."""
