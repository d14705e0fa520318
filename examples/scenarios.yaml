# Questions for examples/tenants.yaml.
#
#   closeknit whatif examples/tenants.yaml --scenario examples/scenarios.yaml
version: 1
scenarios:
  - name: drain leaf b
    drain: b
  - name: two more H200
    add: {nodes: 2, machine: h200, in: c}
  - name: pretrain ends
    finish: pretrain
  - name: speech halved
    queues: {name: speech, quota: 24}
