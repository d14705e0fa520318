"""Bind pods and allocate their claims ourselves, and put right what went wrong on the way.

Gangs are bound in batches:

1. Dry-run the bindings. That costs the API server as much as a binding, so in a large batch only a gang's
   first pod gets one, unless admission looks at bindings or the gang was refused before.
2. Record the places and the pods' uids in the journal.
3. Select nodes for the volumes that wait, and start again once they are bound.
4. Give each claim its finalizer, then its devices.
5. Wait until the watch has echoed those, and for other schedulers' allocations. If others have changed the
   cluster, verify the plan again.
6. Bind.

After a failure in steps 3 to 5, the selections and claims are taken back. After one in step 6, the gang is
mended, elsewhere if need be, or released after `--bind-timeout`. A gang that fails backs off with the
server's answer as its reason, and keeps off the node that refused it for a while.

A leader stops writing a third of the lease before another may take it. Its writes may still be on their way,
so each names the version of the object that it changes. The new leader first writes the journal, and then
touches each unbound pod and claim of an unfinished gang, which makes the old writes fail. It takes those
claims back, and binds the rest of the gang at its recorded places if they still hold.

Two schedulers can choose the same room before either hears of the other, and the API server accepts both.
kube-scheduler never looks again between its choice and its write, so the binder yields. If the other

- has nominated a node, the room is left to it, except for a gang of higher priority;
- has a waiting pod with claims, the binder allocates, and binds only when that pod's devices are written or
  it is found unschedulable. After 10 s it takes its claims back, if a write is still under way;
- has chosen devices for a pod that waits for a volume, no device on that node is allocated;
- has written a claim or a binding by step 5, nothing is bound there;
- binds on a full node up to 10 s after our gang is whole, our pods there are released and the gang is mended.
  A pod without claims that already runs stays, since the kubelet turns the other away;
- shows no sign of its choice and then writes our device, our pod is released at once, up to 15 minutes after
  it was bound. Only here do two bound pods have one device, until ours has ended.
"""
