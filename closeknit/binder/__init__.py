"""The only code that writes to a cluster.

One watch for each kind fills a cache of raw JSON, in which the binder's own writes count at once. A pass of
`reconcile` runs when changes have settled or a timer ends, and never while a watch on nodes, pods, claims or
ResourceSlices is broken. It serves `--dry-run`, `--shadow` and `closeknit snapshot` too.

1. Take back what an interrupted pass left (the actuator's `undo`).
2. Translate what has changed, and note which gangs have lost a member (`observed`).
3. Close recent bindings or release their pods, and clear pods off lost nodes (the actuator's `observe`).
4. Start the gangs whose victims, new pods or volumes were awaited (`plan.recheck`).
5. Tell the round of held room, refusals, backoffs and the allowance of evictions. A `RoundPolicy` may amend
   it too, and stop gangs.
6. Solve, unless no gang asks for a pod or nothing has changed.
7. Start the gangs that need no victim. For the others, hold the room and evict (`plan.intents`).
8. Release the gangs that have been broken for too long, and say why gangs wait.

The binders of a namespace elect a leader by the Lease `closeknit-binder`. It enters its scheduler names in
the Lease `kube-system/closeknit-schedulers`, stands by while another namespace's leader has one of them, and
adopts that leader's journal when it takes over.
"""
