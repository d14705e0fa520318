# Four jobs of two teams, on two types of GPU. The rates are made up.
#   closeknit allocate examples/policies/jobs.yaml
policy: max_min_fairness_water_filling_perf
cluster: {h100: 2, a100: 2}
entities:
  research: {weight: 2}
  product: {weight: 1, policy: fifo}
jobs:
  - {name: pretrain, entity: research, gpus: 2, steps: 900000, throughput: {h100: 30, a100: 10}}
  - {name: finetune, entity: research, steps: 200000, throughput: {h100: 12, a100: 6}}
  - {name: ranker, entity: product, steps: 4000000, throughput: {h100: 100, a100: 80}}
  - {name: speech, entity: product, steps: 600000, throughput: {h100: 40, a100: 25}}
