levels: [core, spine, leaf]
machines:
  m0:
    resources: {cpu: 8}
    gpus:
    - {numa: '1', pcie: '0', model: H100, memory: 40Gi, nvlink: '0', name: gpu-0}
    - numa: '0'
      pcie: '0'
      classes: [gpu]
      model: H100
      memory: 40Gi
      nvlink: '0'
      nvlinkBandwidth: 300G
      name: gpu-1
    nvswitch: true
    devices:
    - classes: [large]
      name: part-0
    - numa: '0'
      classes: [small]
      name: part-1
    - numa: '0'
      classes: [small]
      name: part-2
nodes:
- name: n0
  machine: m0
  topology: {core: c0, spine: s0, leaf: l0}
  labels: {pool: b}
- name: n1
  machine: m0
  topology: {core: c0, spine: s0, leaf: l0}
  labels: {pool: a, age: '1'}
gangs:
- name: g2
  priority: 2
  waited: 60.5
  labels: {app: y}
  roles:
  - name: worker
    replicas: 4
    minReplicas: 1
    gpus: 1
    gpuShare: 600m
    minNvlinkBandwidth: 300G
    deviceRequests:
    - {name: part, count: all, deviceClass: small}
    - {name: more, deviceClass: gpu}
    deviceMatches:
    - attribute: numa
      requests: [part]
  - name: server
    resources: {cpu: 2}
- name: r1
  priority: 2
  waited: 900.0
  labels: {app: y}
  roles:
  - {name: server, gpus: 1, gpuShare: 600m}
  - name: worker
    replicas: 4
    minReplicas: 0
    gpus: 1
    minNvlinkBandwidth: 600G
    slices:
    - {preferred: leaf, size: 2}
  affinity:
  - roles: [server, worker]
    required: true
    selector: {app: x}
  movable: true
  ranFor: 3600.0
  placement:
  - role: server
    index: 0
    node: gone
    gpus: [gpu-1]
- name: r0
  priority: -2
  waited: 600.0
  labels: {app: x}
  roles:
  - name: worker
    gpus: 1
    gpuShare: 600m
    locality: {nvlink: required, numa: required}
  affinity:
  - roles: [worker]
    selector: {app: y}
  preemptible: true
  movable: true
  placement:
  - role: worker
    index: 0
    node: gone
    gpus: [gpu-1]
- name: g1
  labels: {app: x}
  roles:
  - name: worker
    replicas: 2
    gpus: 1
    gpuShare: 500m
    gpuModels: [A100, H100]
    slices:
    - {required: core, size: 2}
  antiAffinity:
  - selector: {app: x}
- name: g0
  priority: 2
  waited: 1800.0
  labels: {app: x}
  topology: {preferred: core}
  roles:
  - name: server
    minReplicas: 0
    gpus: 1
    gpuShare: 1
    gpuModels: [H100]
  - name: worker
    replicas: 2
    minReplicas: 2
    gpus: 2
    slices:
    - {preferred: node, size: 2}
  affinity:
  - required: true
    selector: {app: x}
disruptionBudgets:
- selector: {app: x}
  pods: 1
options: {moveBudget: 0}

