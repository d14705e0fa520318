# 48 GPUs of two types. A job of 8 GPUs fits in an H100 node, and spans two A100 nodes.
levels: [leaf]
machines:
  hgx: {gpus: {count: 8, model: NVIDIA-H100-80GB-HBM3, nvlink: 0}}
  quad: {gpus: {count: 4, model: NVIDIA-A100-SXM4-40GB, nvlink: 0}}
nodes:
  - {name: "h[1-2]", machine: hgx, topology: {leaf: l0}}
  - {name: "a[1-4]", machine: quad, topology: {leaf: l1}}
  - {name: "a[5-8]", machine: quad, topology: {leaf: l2}}
