# Four teams on 80 GPUs.
#
#   closeknit solve examples/tenants.yaml
#   closeknit explain examples/tenants.yaml --gang ann-2
levels: [leaf]
machines:
  h100: {gpus: {count: 8, model: H100, memory: 80Gi, nvlink: 0}}
  h200: {gpus: {count: 8, model: H200, memory: 141Gi, nvlink: 0}}
nodes:
  - {name: "a[1-4]", machine: h100, topology: {leaf: a}}
  - {name: "b[1-4]", machine: h100, topology: {leaf: b}}
  - {name: "c[1-2]", machine: h200, topology: {leaf: c}}

# The quotas take 64 GPUs. Vision and the students split the other 16, and Ann and Bob split the students' 8.
queues:
  - {name: speech, quota: 48}
  - {name: robotics, quota: 16}
  - {name: vision}
  - {name: students}
  - {name: ann, parent: students}
  - {name: bob, parent: students}

gangs:
  # What runs.
  - name: notebook
    queue: vision
    movable: true
    ranFor: 1h
    roles: [{name: main, gpus: 2}]
    placement: [{role: main, index: 0, node: a1}]
  - name: chat
    queue: vision
    roles: [{name: main, gpus: 6}]
    placement: [{role: main, index: 0, node: b1}]
  - name: sweep
    queue: vision
    preemptible: true
    ranFor: 1h
    roles: [{name: worker, replicas: 2, gpus: 8}]
    placement: [{role: worker, index: 0, node: b2}, {role: worker, index: 1, node: b3}]
  - name: pretrain
    queue: vision
    duration: 2h
    roles: [{name: worker, replicas: 2, gpus: 8}]
    placement: [{role: worker, index: 0, node: c1}, {role: worker, index: 1, node: c2}]

  # A move: the notebook is all that keeps leaf a from being free.
  - name: asr
    queue: speech
    topology: {required: leaf}
    roles: [{name: worker, replicas: 4, gpus: 8}]

  # A preemption: speech is still within its quota, and the sweep runs on none.
  - name: tts
    queue: speech
    roles: [{name: worker, replicas: 2, gpus: 8}]

  # A reservation: it has waited too long for the only GPUs that are large enough.
  - name: distill
    queue: robotics
    waited: 45m
    roles: [{name: worker, replicas: 2, gpus: 8, gpuMemory: 100Gi}]

  # A fair split: one node is left, and Bob gets half of it although both of Ann's gangs came first.
  - {name: ann-1, queue: ann, waited: 9m, roles: [{name: main, gpus: 4}]}
  - {name: ann-2, queue: ann, waited: 8m, roles: [{name: main, gpus: 4}]}
  - {name: bob-1, queue: bob, waited: 1m, roles: [{name: main, gpus: 4}]}
