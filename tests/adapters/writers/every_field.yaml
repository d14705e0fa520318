levels: [spine, leaf]
sideLevels: [clique]
levelCosts: {spine: 3}
machines:
  hgx:
    resources: {cpu: 192, memory: 2Ti}
    gpus:
      - {name: gpu-0, model: H100, memory: 80Gi, numa: 0, pcie: 0, nvlinkBandwidth: 900GB/s}
      - {name: gpu-1, model: H100, memory: 80Gi, nvlinkPeers: [gpu-0], consumes: {slots: 7}}
    nvswitch: true
    nics:
      - {name: mlx5_0, numa: 0, pcie: 0, rail: 1}
    devices:
      - {name: mig-0, classes: [mig], attributes: {profile: 1g.10gb}, consumes: {slots: 1}}
    counters: {slots: 7}
defaultMachine: hgx
nodes:
  - name: n[1-3]
    topology: {spine: s0, leaf: l0, clique: c7}
  - name: odd
    topology: {spine: s0, leaf: l1}
    nvswitch: false
    nics: []
    devices: [{name: fpga, consumes: {power: 500m}}]
    counters: {slots: 7, power: 1}
queues:
  - {name: research, weight: 2.5, quota: 512, limit: 1024, tier: gold}
  - {name: vision, parent: research, weight: 0, quota: {H100: 8}, borrowing: any}
gangs:
  - name: llama
    queue: vision
    priority: -5
    waited: 5m
    duration: 6h
    labels: {app: llama}
    topology: {required: clique, preferred: leaf, patience: 0, balance: true, exclusive: node}
    roles:
      - name: worker
        replicas: 4
        minReplicas: 2
        gpus: 2
        mixModels: true
        minNvlinkBandwidth: 300GB/s
        nics: 1
        locality: {nic: required, rail: required}
        slices: [{size: 2, preferred: leaf}]
      - name: ps
        minReplicas: 0
        gpuShare: 0.25
        deviceRequests:
          - {name: part, deviceClass: mig, count: all}
          - name: extra
            alternatives: [{name: fast, devices: [fpga]}, {name: slow, deviceClass: mig, count: 2}]
        deviceMatches: [{attribute: numa, requests: [part]}]
    affinity: [{roles: [ps, worker], level: leaf}]
    antiAffinity: [{selector: {}, required: true}]
    spread: [{selector: {app: llama}, level: leaf, maxSkew: 2}]
    throughput: {H100: 3.1, A100: 0}
  - name: chat
    preemptible: true
    movable: true
    ranFor: 0
    roles: [{name: worker, replicas: 2, gpus: 1, nics: 1, deviceRequests: [{name: part, deviceClass: mig}]}]
    placement:
      - {role: worker, index: 0, node: n1, gpus: [gpu-0], nics: [mlx5_0], devices: {part: [mig-0]}}
      - {role: worker, index: 1, node: gone, gpus: [gpu-7]}
disruptionBudgets: [{selector: {}, pods: 0}]
maintenance: [{nodes: "n[1-2]", startsIn: 2h, duration: 4h}]
reservations: [{gang: llama, nodes: [n3]}]
options: {patience: 1m, moveBudget: 0, minRuntime: 0, starvationAfter: 1h, repairTimeout: 90s}
