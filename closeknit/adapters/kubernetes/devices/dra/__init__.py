"""Dynamic Resource Allocation: ResourceSlices become devices, and claims become device requests.

- ResourceSlices of `v1` and of the betas are read, and in files also `intValue`, `stringValue` and bare
  capacities. Of a pool, the newest generation counts. If it lacks a ResourceSlice or a counter, or has a name
  twice, no claim gets its devices, and a warning says so.
- A GPU has `type: gpu`, or is a whole device of a driver with `gpu` in its name. A NIC has an `rdma`
  attribute, or is of `dra.net` or of an SR-IOV, RDMA or EFA driver.
- The attributes that are read are `productName` or `model`, `memory`, `numaNode`, `pcieSwitch` or else
  `pcieRoot`, `nvlinkDomain`, `nvlinkPeers`, `nvlinkBandwidth` and `rail`. Their domain, case, `-` and `_` do
  not matter.
- Selectors are CEL with Kubernetes' libraries. One may have 10,240 characters, 10,000 iterations, and 2 s for
  all devices. An error on a device keeps the pod waiting, unless a cordon, a taint, its node affinity or its
  size rules out that node.
- `matchAttribute` holds for requests or subrequests. Taints, DeviceTaintRules and `sharedCounters` are as in
  Kubernetes.
- `allocationMode: All` takes all that the pod's node has. A node where one of them is tainted or taken cannot
  serve it.
- A claim has at most 32 devices, and at most 256 pods. Pods that share a claim get one node. Its devices then
  belong to a gang `namespace/claim/name`, as do those of a claim without a bound pod.
- A class serves its `extendedResourceName` and `deviceclass.resource.kubernetes.io/NAME`, on the nodes where
  no device plugin does.
- A ComputeDomain's channel takes one pod a node, and its pods prefer one NVLink domain.
- A running pod whose claim the files lack takes what its template asks for, or else every device that it may
  have, with a warning.
- Devices answer no request if they are of no one node, have counters that span nodes, or have
  `allowMultipleAllocations` or `bindingConditions`.
- A gang waits for `adminAccess`, `capacity` requests and `distinctAttribute`, and if a pod has GPUs both from
  a claim and from a resource.
"""
