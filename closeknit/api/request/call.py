"""A request as a route sees it, inside a worker."""

import time
from collections.abc import Callable, Iterable, Sequence

from closeknit.adapters.core.source import Part
from closeknit.adapters.read import parts_from, plan_from, round_from
from closeknit.api.messages import Fallback, Reply, WorkRequest
from closeknit.api.request.envelope import opened
from closeknit.api.request.uploads import BODY, Upload, uploads
from closeknit.api.settings import EFFORT_PER_SECOND, MAX_DEVICES, MAX_EXPANSION, MAX_LABELS, MAX_PODS
from closeknit.models import InputError, Plan, Round, expansion
from closeknit.models.errors import gathered
from closeknit.models.options import InvalidGangs


class Call:
    def __init__(
        self, request: WorkRequest, body: bytes, members: Sequence[str], offer: Callable[[Fallback], None]
    ) -> None:
        self.greedy_only, self.limits = request.greedy_only, request.limits
        self.warnings: list[str] = []
        """What the readers have warned of so far."""
        self._request, self._body, self._members, self._offer = request, body, members, offer
        self._began, self._deadline = time.monotonic(), request.arrived + request.limits.seconds
        self._files: list[Upload] | None = None
        self._levels: Sequence[str] | None = None
        self._invalid_gangs: InvalidGangs | None = None

    def files(self, member: str) -> list[tuple[str, bytes]]:
        """The names and bytes of a member's files. Those that name no member belong to the first."""
        if self._files is None:
            request = self._request
            self._files = uploads(self._body, request.content_type, request.gzipped, self.limits.body)
            if len(self._members) > 1 and self._files and self._files[0].field is None:
                self._files = opened(self._files[0], self._members) or self._files
        return [
            (file.name, file.data)
            for file in self._files
            if member == (file.field if file.field in self._members else self._members[0])
        ]

    def round(self, levels: Sequence[str] | None, invalid_gangs: InvalidGangs | None) -> Round:
        files = self.files("round")
        if not files:
            raise InputError("is required", ("round",), BODY, code="missingField")
        self._levels, self._invalid_gangs = levels or None, invalid_gangs
        with expansion.limited_to(MAX_EXPANSION):
            round = round_from(files, self._levels, self._invalid_gangs)
        _check_hardware(round)
        return _within_the_limit_on_pods(round)

    def round_and_plan(
        self, levels: Sequence[str] | None, invalid_gangs: InvalidGangs | None
    ) -> tuple[Round, Plan | None]:
        """The faults of both are reported together."""
        try:
            round = self.round(levels, invalid_gangs)
        except InputError as error:
            try:
                self.plan()
            except InputError as another:
                raise gathered([error, another]) from None
            raise
        return round, self.plan()

    def parts(self) -> list[Part]:
        """The round's files, read again."""
        return parts_from(self.files("round"), self._levels, self._invalid_gangs)

    def plan(self) -> Plan | None:
        files = self.files("plan")
        if len(files) > 1:
            raise InputError(f"is one file, not {len(files)}", ("plan",), BODY)
        with expansion.limited_to(MAX_EXPANSION):
            return plan_from(*files[0]) if files else None

    def time_left(self, round: Round, time_limit: float | None) -> float | None:
        """What the queue and reading have left of the limit. `None` if the round counts effort instead."""
        options, most = round.options, self.limits.seconds
        if time_limit is None and options.effort is not None:
            if options.effort > most * EFFORT_PER_SECOND:
                cause = f"is above this service's limit of {most * EFFORT_PER_SECOND:,.0f}"
                raise InputError(cause, ("options", "effort"), code="pastLimit")
            return None
        if time_limit is None and "time_limit" not in options.model_fields_set:
            time_limit = min(options.time_limit, most)
        seconds = options.time_limit if time_limit is None else time_limit
        if seconds > most:
            place = ("options", "timeLimit") if time_limit is None else ("timeLimit",)
            raise InputError(f"is above this service's limit of {most:g} s", place, code="pastLimit")
        self._deadline = self._request.arrived + seconds
        return max(0.0, self._deadline - time.monotonic())

    def fall_back_on(self, answer: Reply) -> None:
        """The caller gets this answer if the worker dies, or has no other by the end of `time_left`."""
        self._offer(Fallback(answer, self._deadline, time.monotonic() - self._began))


def _within_the_limit_on_pods(round: Round) -> Round:
    """Where gangs with faults wait, it is the largest waiting gangs that take the round past it."""
    sizes = [sum(role.replicas for role in gang.roles) for gang in round.gangs]
    order: Iterable[int] = range(len(sizes))
    if round.options.invalid_gangs == "wait" and sum(sizes) > MAX_PODS:
        order = sorted(order, key=lambda at: (not round.gangs[at].placement, sizes[at]))
    pods = 0
    for position in order:
        pods += sizes[position]
        if pods > MAX_PODS:
            cause = f"take the round past this service's limit of {MAX_PODS:,} pods"
            round = round.with_stand_in(
                position, InputError(cause, ("gangs", position, "roles"), code="pastLimit")
            )
    return round


def _check_hardware(round: Round) -> None:
    machines = filter(None, map(round.machine_of, round.nodes))
    if sum(len(one.gpus) + len(one.nics) + len(one.devices) for one in machines) > MAX_DEVICES:
        cause = f"have more than this service's limit of {MAX_DEVICES:,} GPUs, NICs and other devices"
        raise InputError(cause, ("nodes",), code="pastLimit")
    facts = ((one.labels, one.taints, one.resources or (), one.counters or ()) for one in round.nodes)
    if sum(sum(map(len, own)) for own in facts) > MAX_LABELS:
        cause = f"have more than this service's limit of {MAX_LABELS:,} labels, taints and resources"
        raise InputError(cause, ("nodes",), code="pastLimit")
