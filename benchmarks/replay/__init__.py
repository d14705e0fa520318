"""Weeks of jobs under the solver and under other schedulers. docs/internals.md has the figures.

Jobs come at 85 % load, with wrong estimates and no failures, and the solver has its default effort. Figures
are a placer's over those of `best-fit`, and do not depend on the machine. The clusters:

    fat-tree       3 spines of 8 leaves of 16 nodes: 3,072 GPUs
    nvlink-racks   3 spines of 8 racks of 18 nodes: 1,728 GPUs. Each slice of up to 16 nodes lies in one rack
    lingjun        Alibaba's published fabric of 847 hosts in leaves of 2 to 8. It needs the `shared` folder
"""
