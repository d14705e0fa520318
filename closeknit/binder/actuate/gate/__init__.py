"""Pin gated pods to their planned nodes, for kube-scheduler to bind.

A gated gang takes the steps of `direct`, with these differences.

- A gate holds no room, so each pod's `nominatedNodeName` is set with its claims. kube-scheduler then keeps
  that room from pods of the same priority or below. It can be taken back, though a pod that it kept out may
  not be tried again for 5 minutes.
- Ungating a gang is not atomic. One write pins a pod and lifts its gate, a pinned pod counts as bound, and a
  successor finishes the gang from the journal.
- A pin is final. A pod that its controller replaces requires its node, and if that is taken, gone or refused,
  it is evicted at no cost to its Job. Any other pod only prefers its node, unless its gang requires what only
  closeknit keeps.
- A gang that stays half bound is released `--bind-timeout` after kube-scheduler last worked on it.
- kube-scheduler takes back the claim of a pod that does not fit. Until that pod is replaced or goes
  elsewhere, it counts as a rival.
- A gated pod cannot preempt. So a second, greedy solve takes all pods of lower priority for victims, the gang
  is pinned to those places, and kube-scheduler preempts.
"""
