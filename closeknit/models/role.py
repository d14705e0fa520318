"""A role: the alike pods of a gang."""

from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from closeknit.models.document import Count, Document, Name, Text, no_bool
from closeknit.models.errors import Faults, InputError, conflict, raise_all, repeats
from closeknit.models.limits import MAX_REPLICAS
from closeknit.models.names import NameLookup
from closeknit.models.requests import DeviceMatch, DeviceRequest
from closeknit.models.selection import NodeAffinity, Toleration
from closeknit.models.units import Bandwidth, Quantity, require_size, thousandths

Need = Literal["required", "preferred"]
Replicas = Annotated[int, Field(ge=1, le=MAX_REPLICAS), BeforeValidator(no_bool)]
Several = Annotated[Count, Field(le=MAX_REPLICAS)]

LOCALITY_POINTS = {"nvlink": 25, "numa": 15, "pcie": 10}
"""What a pod of several GPUs scores when they all share one NVLink island, NUMA node or PCIe switch."""


class Within(Document):
    """Where some pods lie."""

    required: Name | None = None
    """A level: one of `levels` or `sideLevels`, or `node`. The pods lie in one domain of it."""
    preferred: Name | None = None
    """The same, as a preference."""


class Slice(Within):
    """Runs of pods that each stay together. It needs a `required` or a `preferred` level."""

    size: Replicas
    """Consecutive indexes in a run. It divides `replicas` and `minReplicas`, or the size before it."""
    exclusive: bool = Field(default=False, exclude_if=not_)
    """No two runs share a domain of the `required` level. For the first entry only."""

    @model_validator(mode="after")
    def _names_a_level(self) -> Self:
        if not self.required and not self.preferred:
            raise InputError("a slice needs a required or a preferred level", code="missingField")
        if self.exclusive and not self.required:
            raise conflict("needs a required level", "exclusive")
        return self


class Locality(Document):
    """Where a pod's devices lie."""

    nvlink: Need = "preferred"
    """A pod's GPUs form one NVLink island."""
    numa: Need = "preferred"
    """Its GPUs are on one NUMA node."""
    pcie: Need = "preferred"
    """Its GPUs are on one PCIe switch."""
    nic: Need = "preferred"
    """Each of its NICs is on a PCIe switch with one of its GPUs."""
    rail: Need = "preferred"
    """All pods of the role have NICs on the same rails."""


# Shared, because pydantic would copy a plain default for every role.
_ANY_LOCALITY: Locality = Locality()
_ANYWHERE: Within = Within()


class Role(Document):
    """The alike pods of a gang."""

    name: Name
    """Unique among the gang's roles."""
    replicas: Replicas = 1
    """Its pods, with indexes from 0."""
    min_replicas: Several | None = None
    """The fewest that it can run with. By default `replicas`. It may be 0, but not in every role."""
    gpus: Several = 0
    """For each pod."""
    gpu_choice: Literal["exact", "advice"] = "exact"
    """With `advice` the node picks the GPUs, as a kubelet does without DRA. What the role requires must then
    hold for every choice.
    """
    gpu_share: Quantity | None = None
    """The part of each of its GPUs that a pod takes, above 0 and up to 1. With it, `gpus` is 1 by default."""
    gpu_resources: dict[Name, Quantity] = Field(default_factory=dict)
    """What a pod with a `gpuShare` draws from the `resources` of each of its GPUs."""
    gpu_memory: Annotated[Quantity, AfterValidator(require_size)] | None = None
    """The least that each GPU must have."""
    gpu_models: tuple[Name, ...] = ()
    """The models that it accepts, each by its whole name. By default, any."""
    mix_models: bool = False
    """Its GPUs may be of several models."""
    min_nvlink_bandwidth: Bandwidth | None = None
    """Each pod needs an NVLink island of at least this bandwidth."""
    nics: Several = 0
    """For each pod."""
    device_requests: tuple[DeviceRequest, ...] = Field(default=(), max_length=32)
    """Up to 32, for each pod."""
    device_matches: tuple[DeviceMatch, ...] = Field(default=(), max_length=32)
    """Up to 32 matches among the answers to its requests."""
    resources: dict[Name, Quantity] = Field(default_factory=dict)
    """Quantities by name, for each pod."""
    topology: Within = Field(default_factory=lambda: _ANYWHERE)
    """Where this role's pods lie."""
    slices: tuple[Slice, ...] = ()
    """Runs of pods that stay together, each entry nested in the one before. They may mix `levels` and
    `sideLevels`, in up to 8 entries.
    """
    locality: Locality = Field(default_factory=lambda: _ANY_LOCALITY)
    """Where a pod's devices lie."""
    node_selector: dict[Name, Text] = Field(default_factory=dict)
    """Labels that a node must have."""
    node_affinity: NodeAffinity | None = None
    """As in Kubernetes."""
    tolerations: tuple[Toleration, ...] = ()
    """As in Kubernetes."""
    labels: dict[Name, Text] = Field(default_factory=dict, exclude_if=not_)
    """What selectors match, laid over the gang's."""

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
        raise_all(self._faults())
        return self

    def _faults(self) -> Faults:
        if not self.gpus and (self.gpu_memory or self.gpu_models or self.min_nvlink_bandwidth):
            cause = "must be at least 1 in a role that states gpuMemory, gpuModels or minNvlinkBandwidth"
            yield conflict(cause, "gpus")
        if self.gpu_share is not None or self.gpu_resources:
            yield from self._faults_of_share()
        if "required" in (self.locality.nic, self.locality.rail) and not self.nics:
            yield conflict("must be at least 1 in a role that requires nic or rail locality", "nics")
        if self.minimum > self.replicas:
            yield conflict(f"is more than the {self.replicas} replicas", "minReplicas")
        if self.slices:
            yield from self._faults_of_slices()
        if self.device_requests or self.device_matches:
            yield from self._faults_of_requests()

    def _faults_of_share(self) -> Faults:
        if self.gpu_share is None:
            yield conflict("needs a gpuShare: a pod that has a whole GPU has all of it", "gpuResources")
        elif not 0 < self.gpu_share <= 1:
            yield InputError(f"must be above 0 and at most 1, not {self.gpu_share}", ("gpuShare",))
        elif not self.gpus:
            yield conflict("must be at least 1 in a role that states a gpuShare", "gpus")
        elif self.gpus > 1 and (self.locality.nvlink == "required" or self.min_nvlink_bandwidth):
            yield conflict("cannot be of several GPUs that must form an NVLink island", "gpuShare")

    def _faults_of_slices(self) -> Faults:
        outer, what = self.replicas, "replicas"
        for position, rule in enumerate(self.slices):
            if outer % rule.size:
                yield conflict(f"{rule.size} does not divide the {outer} {what}", "slices", position, "size")
            if rule.exclusive and position:
                yield conflict("is for the first entry only", "slices", position, "exclusive")
            outer, what = rule.size, "pods of the slice before it"
        if (self.min_replicas or 0) % self.slices[0].size:
            yield conflict(f"must be a whole number of slices of {self.slices[0].size}", "minReplicas")

    def _faults_of_requests(self) -> Faults:
        known, names = [request.name for request in self.device_requests], NameLookup()
        yield from repeats("request", known, ("deviceRequests",))
        known += [name for one in self.device_requests if one.alternatives for name in one.options]
        for position, match in enumerate(self.device_matches):
            for name in match.requests:
                yield from names.unknown("request", name, known, ("deviceMatches", position, "requests"))
