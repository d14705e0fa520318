"""Keeps the network's ConfigMap current. `controller` starts Jobs; each runs `survey`, then `publish`."""
