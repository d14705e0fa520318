# Two leaves of eight nodes, one of which has a node out of service, and five waiting gangs.
# Taken one at a time, largest first, the 5 and the 4 each take the leaf that fits best, and one 3 finds
# no room. Solved together, 5 + 3 fill one leaf and 4 + 3 the other.
levels: [leaf]
machines:
  hgx:
    resources: {cpu: 192, memory: 2Ti}
    gpus: {count: 8, model: H100, memory: 80Gi, nvlink: 0}
defaultMachine: hgx
nodes:
  - {name: "a[1-8]", topology: {leaf: a}}
  - {name: "b[1-7]", topology: {leaf: b}}
  - {name: b8, topology: {leaf: b}, unschedulable: true}
gangs:
  - {name: pretrain, topology: {required: leaf}, roles: [{name: worker, replicas: 5, gpus: 8}]}
  - {name: finetune, topology: {required: leaf}, roles: [{name: worker, replicas: 4, gpus: 8}]}
  - {name: distill, topology: {required: leaf}, roles: [{name: worker, replicas: 3, gpus: 8}]}
  - {name: ablation, topology: {required: leaf}, roles: [{name: worker, replicas: 3, gpus: 8}]}
  - {name: frontier, topology: {required: leaf}, roles: [{name: worker, replicas: 12, gpus: 8}]}
