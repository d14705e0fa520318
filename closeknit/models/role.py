"""A role: the alike pods of a gang."""

from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from closeknit.models.document import Count, Document, Name, Text, no_bool, require_unique
from closeknit.models.errors import InputError, require_known
from closeknit.models.limits import MAX_REPLICAS
from closeknit.models.requests import DeviceMatch, DeviceRequest
from closeknit.models.selection import NodeAffinity, Toleration
from closeknit.models.units import Bandwidth, Quantity, require_size, thousandths

Need = Literal["required", "preferred"]
Replicas = Annotated[int, Field(ge=1, le=MAX_REPLICAS), BeforeValidator(no_bool)]
Several = Annotated[Count, Field(le=MAX_REPLICAS)]

LOCALITY_POINTS = {"nvlink": 25, "numa": 15, "pcie": 10}
"""What a pod of several GPUs scores when they all share one NVLink island, NUMA node or PCIe switch."""


class Within(Document):
    """Some pods stay in one domain of a level."""

    required: Name | None = None
    preferred: Name | None = None


class Slice(Within):
    """Each run of `size` indexes does."""

    size: Replicas
    exclusive: bool = Field(default=False, exclude_if=not_)
    """No two runs share a domain of the required level."""

    @model_validator(mode="after")
    def _names_a_level(self) -> Self:
        if not self.required and not self.preferred:
            raise InputError("a slice needs a required or a preferred level")
        if self.exclusive and not self.required:
            raise InputError("needs a required level", ("exclusive",))
        return self


class Locality(Document):
    nvlink: Need = "preferred"
    numa: Need = "preferred"
    pcie: Need = "preferred"
    nic: Need = "preferred"
    """Each NIC of a pod is on a PCIe switch with one of its GPUs."""
    rail: Need = "preferred"
    """All pods of the role have NICs on the same rails."""


# Shared, because pydantic would copy a plain default for every role.
_ANY_LOCALITY: Locality = Locality()
_ANYWHERE: Within = Within()


class Role(Document):
    name: Name
    replicas: Replicas = 1
    min_replicas: Several | None = None
    gpus: Several = 0
    gpu_choice: Literal["exact", "advice"] = "exact"
    """With `advice` the node picks the GPUs, so what the role requires must hold for any choice."""
    gpu_share: Quantity | None = None
    """The part of each of its GPUs that a pod takes."""
    gpu_resources: dict[Name, Quantity] = Field(default_factory=dict)
    """What it draws from each GPU that it shares."""
    gpu_memory: Annotated[Quantity, AfterValidator(require_size)] | None = None
    gpu_models: tuple[Name, ...] = ()
    mix_models: bool = False
    min_nvlink_bandwidth: Bandwidth | None = None
    nics: Several = 0
    device_requests: tuple[DeviceRequest, ...] = Field(default=(), max_length=32)
    device_matches: tuple[DeviceMatch, ...] = Field(default=(), max_length=32)
    resources: dict[Name, Quantity] = Field(default_factory=dict)
    topology: Within = Field(default_factory=lambda: _ANYWHERE)
    slices: tuple[Slice, ...] = ()
    locality: Locality = Field(default_factory=lambda: _ANY_LOCALITY)
    node_selector: dict[Name, Text] = Field(default_factory=dict)
    node_affinity: NodeAffinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    labels: dict[Name, Text] = Field(default_factory=dict, exclude_if=not_)
    """Laid over its gang's."""

    @property
    def minimum(self) -> int:
        return self.replicas if self.min_replicas is None else self.min_replicas

    @property
    def milli_gpus(self) -> int:
        """What one pod counts for, in thousandths of a GPU."""
        return (thousandths(self.gpu_share) if self.gpu_share else 1000) * self.gpus

    @model_validator(mode="before")
    @classmethod
    def _a_share_is_of_one_gpu(cls, raw: Any) -> Any:
        shares = isinstance(raw, dict) and (raw.get("gpuShare") or raw.get("gpu_share"))
        return raw | {"gpus": 1} if shares and raw.get("gpus") in (None, 0) else raw

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.gpus and (self.gpu_memory or self.gpu_models or self.min_nvlink_bandwidth):
            cause = "must be at least 1 in a role that states gpuMemory, gpuModels or minNvlinkBandwidth"
            raise InputError(cause, ("gpus",))
        if self.gpu_share is not None or self.gpu_resources:
            self._check_share()
        if "required" in (self.locality.nic, self.locality.rail) and not self.nics:
            raise InputError("must be at least 1 in a role that requires nic or rail locality", ("nics",))
        if self.minimum > self.replicas:
            raise InputError(f"is more than the {self.replicas} replicas", ("minReplicas",))
        if self.slices:
            self._check_slices()
        if self.device_requests or self.device_matches:
            self._check_requests()
        return self

    def _check_share(self) -> None:
        if self.gpu_share is None:
            raise InputError("needs a gpuShare: a pod that has a whole GPU has all of it", ("gpuResources",))
        if not 0 < self.gpu_share <= 1:
            raise InputError(f"must be above 0 and at most 1, not {self.gpu_share}", ("gpuShare",))
        if not self.gpus:
            raise InputError("must be at least 1 in a role that states a gpuShare", ("gpus",))
        if self.gpus > 1 and (self.locality.nvlink == "required" or self.min_nvlink_bandwidth):
            raise InputError("cannot be of several GPUs that must form an NVLink island", ("gpuShare",))

    def _check_slices(self) -> None:
        outer, what = self.replicas, "replicas"
        for position, rule in enumerate(self.slices):
            if outer % rule.size:
                cause = f"{rule.size} does not divide the {outer} {what}"
                raise InputError(cause, ("slices", position, "size"))
            if rule.exclusive and position:
                raise InputError("is for the first entry only", ("slices", position, "exclusive"))
            outer, what = rule.size, "pods of the slice before it"
        if self.minimum % self.slices[0].size:
            raise InputError(f"must be a whole number of slices of {self.slices[0].size}", ("minReplicas",))

    def _check_requests(self) -> None:
        names = [request.name for request in self.device_requests]
        require_unique("request", names, ("deviceRequests",))
        names += [name for one in self.device_requests if one.alternatives for name in one.options]
        for position, match in enumerate(self.device_matches):
            for name in match.requests:
                require_known("request", name, names, ("deviceMatches", position, "requests"))
