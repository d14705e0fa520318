# Three racks of four nodes, for power_cap.py. Rack c has older GPUs, which draw less.
levels: [rack]
machines:
  h100: {gpus: {count: 8, model: H100}}
  a100: {gpus: {count: 8, model: A100}}
nodes:
  - {name: "a[1-4]", machine: h100, topology: {rack: a}}
  - {name: "b[1-4]", machine: h100, topology: {rack: b}}
  - {name: "c[1-4]", machine: a100, topology: {rack: c}}
gangs:
  - {name: pretrain, roles: [{name: worker, replicas: 6, gpus: 8}]}
  - {name: finetune, roles: [{name: worker, replicas: 4, gpus: 8}]}
  - {name: ablation, roles: [{name: worker, replicas: 2, gpus: 8}]}
