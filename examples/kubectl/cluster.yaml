# As `kubectl get nodes,pods -A -o yaml` prints it, less the fields that bear on no placement.
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu01
    labels: {network.topology.nvidia.com/leaf: leaf1, nvidia.com/gpu.product: H100}
  status:
    allocatable: {cpu: "192", memory: 2Ti, pods: "110", nvidia.com/gpu: "8"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu02
    labels: {network.topology.nvidia.com/leaf: leaf1, nvidia.com/gpu.product: H100}
  status:
    allocatable: {cpu: "192", memory: 2Ti, pods: "110", nvidia.com/gpu: "8"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu03
    labels: {network.topology.nvidia.com/leaf: leaf1, nvidia.com/gpu.product: H100}
  status:
    allocatable: {cpu: "192", memory: 2Ti, pods: "110", nvidia.com/gpu: "8"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu04
    labels: {network.topology.nvidia.com/leaf: leaf2, nvidia.com/gpu.product: H100}
  status:
    allocatable: {cpu: "192", memory: 2Ti, pods: "110", nvidia.com/gpu: "8"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu05
    labels: {network.topology.nvidia.com/leaf: leaf2, nvidia.com/gpu.product: H100}
  status:
    allocatable: {cpu: "192", memory: 2Ti, pods: "110", nvidia.com/gpu: "8"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu06
    labels: {network.topology.nvidia.com/leaf: leaf2, nvidia.com/gpu.product: H100}
  status:
    allocatable: {cpu: "192", memory: 2Ti, pods: "110", nvidia.com/gpu: "8"}
- apiVersion: v1
  kind: Pod
  metadata: {name: notebook, namespace: research}
  spec:
    nodeName: gpu02
    containers:
    - name: jupyter
      resources: {limits: {nvidia.com/gpu: "1"}}
  status: {phase: Running}
kind: List
