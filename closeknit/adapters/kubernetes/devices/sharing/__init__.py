"""GPUs that pods share: by KAI, HAMi or Koordinator, or as the replicas of a device plugin.

A share becomes a role's `gpuShare`, and counts as that part of a GPU. It must fit on one card, or on each of
several. Running shares that name no card are taken to be spread out, which leaves the least room for large
ones. Pods that ask for the shares of Volcano's vGPU, gpushare or gpu-admission wait, because their cards are
not read. Running ones are counted by node.

A limit of Kueue or Volcano on `nvidia.com/gpu` counts replicas and HAMi's slots one by one, as pods ask for
them. Where some nodes offer slots as `nvidia.com/gpu`, the round counts whole GPUs as `nvidia.com/gpu.whole`.
"""
