"""Which extended resources are GPUs, and what a node's labels say of them.

GPUs are any resource `*/gpu`, and `gpu.intel.com/i915`, `gpu.intel.com/xe`, `habana.ai/gaudi`,
`google.com/tpu`, `aws.amazon.com/neuron`, `huawei.com/Ascend910` and `alibabacloud.com/gpu-count`. Their
model and memory come from the node labels of NVIDIA, AMD, Intel, GKE, EKS, Alibaba and KubeNexus. Other
extended resources are counted like `cpu`.
"""

import re
from collections.abc import Mapping
from contextlib import suppress

from closeknit.models.units import parse_quantity

HUNDREDTHS = "koordinator.sh/gpu"
"""It is named like a resource of whole GPUs, and is none."""
_RESOURCES = {
    *("gpu.intel.com/i915", "gpu.intel.com/xe", "habana.ai/gaudi", "google.com/tpu"),
    *("aws.amazon.com/neuron", "huawei.com/Ascend910", "alibabacloud.com/gpu-count"),
}
_MODELS = (
    *("nvidia.com/gpu.product", "amd.com/gpu.product-name", "gpu.intel.com/product"),
    *("gpu.kubenexus.io/model", "alibabacloud.com/gpu-card-model", "cloud.google.com/gke-accelerator"),
    *("k8s.amazonaws.com/accelerator", "gpu.nvidia.com/model"),
)
_MEMORIES = {"nvidia.com/gpu.memory": "Mi", "amd.com/gpu.vram": "", "gpu.kubenexus.io/vram": ""}
"""With the unit of a bare number."""


def is_gpu(resource: str) -> bool:
    return resource in _RESOURCES or (resource.endswith("/gpu") and resource != HUNDREDTHS)


def counted(labels: Mapping[str, str]) -> dict[str, str]:
    """The resources of a node that has labels and no status."""
    count = labels.get("nvidia.com/gpu.count") or labels.get("gpu.kubenexus.io/count")
    return {"nvidia.com/gpu": count} if count else {}


def model_of(labels: Mapping[str, str]) -> str | None:
    return next(filter(None, map(labels.get, _MODELS)), None)


def memory_of(labels: Mapping[str, str]) -> float | None:
    for label, unit in _MEMORIES.items():
        if value := labels.get(label):
            unit = unit if len(value) < 8 else ""  # some releases of NVIDIA's labeller write bytes
            with suppress(ValueError):  # AMD's labeller writes 192G for 192Gi
                return parse_quantity(value + unit if value.isdigit() else re.sub("G$", "Gi", value))
    return None
