"""What each pod of a gang asks for: resources, devices, volumes, and the company of other pods.

A pod asks for its effective request, with init containers, sidecars, pod-level resources, overhead and
resizes. The node's limit of pods, host ports, the node selector, node affinity, tolerations (also `Gt` and
`Lt`) and scheduling gates are kept to. A finished pod takes no room, and a terminating one does. Room that a
scheduler has nominated for a pod (`nominatedNodeName`) is taken, for all gangs of that priority or below.
"""
