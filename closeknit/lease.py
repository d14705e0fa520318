"""For training jobs: take steps while the lease lasts, then save and leave. See docs/time-sharing.md.

This file needs only the standard library and Python 3.9, so that it can be copied into any image.
"""

from __future__ import annotations

import base64
import json
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

__all__ = ["LeaseIterator"]

log = logging.getLogger(__name__)

Item = TypeVar("Item")

EXIT_CODE = 128 + signal.SIGTERM
"""Not 0, or a Job would take the pod for finished."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 15.0
"""Seconds between two reports."""
_SIZES = ("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE")
_RANKS = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "JOB_COMPLETION_INDEX")
_END, _LOST = object(), object()


class LeaseIterator(Generic[Item]):
    """Yields the items of `loader`, one for each step, and may be iterated again for each epoch.

    Once the lease has ended or SIGTERM has come, it fetches no further item. It calls `checkpoint()`, and
    raises `SystemExit(143)`.

    A job of several ranks must pass `agree`. Every rank calls it before and after it fetches an item, with
    whether it wants to stop, and must get back whether any rank does. One more call keeps them all until each
    has saved.

    torchrun passes SIGTERM on to a loader's workers too. In a pod, forked ones are kept out of its reach.
    If others die of it while an item is awaited, the job saves without that step. Other ranks may then have
    fetched theirs, so resume from the steps that were taken, and not from the loader's position.
    """

    def __init__(
        self,
        loader: Iterable[Item],
        checkpoint: Callable[[], object],
        *,
        agree: Callable[[bool], object] | None = None,
    ) -> None:
        if not callable(checkpoint):  # found out at the lease's end, this would cost all of its steps
            raise TypeError(f"checkpoint must be a function, not {type(checkpoint).__name__}")
        for name in () if agree else _SIZES:
            if os.environ.get(name, "1") not in ("", "1"):
                # The first rank to leave would hang the others in their next step, before they have saved.
                raise TypeError(
                    f"{name} is {os.environ[name]}, so pass agree, by which all ranks stop at one step."
                    " For ranks that never wait for each other, pass agree=bool."
                )
        self._loader, self._checkpoint, self._agree = loader, checkpoint, agree
        _lease.begin()

    def __len__(self) -> int:
        return len(self._loader)  # type: ignore[arg-type]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Item]:
        lease, agree, clock, items = _lease, self._agree or bool, time.monotonic, self._fetched()
        lease.begin()
        while not agree(lease.over):
            item: Any = next(items, _END)
            # A rank without its item would leave the others waiting in their step.
            if agree(item is _LOST):
                break
            if item is _END:
                return
            yield item
            steps, first, _ = lease.progress
            now = clock()
            lease.progress = steps + 1, first if steps else now, now
        self._leave()

    def _fetched(self) -> Iterator[Any]:
        try:
            for item in self._loader:  # noqa: UP028 (`yield from` would close the loader on a `break`)
                yield item
        except Exception as error:
            if not _lease.signalled:
                raise
            log.warning("the loader failed after SIGTERM, so this step is not taken: %r", error)
            yield _LOST

    def _leave(self) -> NoReturn:
        self._checkpoint()
        if self._agree:
            self._agree(True)
        if _lease.signalled and callable(_lease.displaced):
            _lease.displaced(signal.SIGTERM, None)
        raise SystemExit(EXIT_CODE)


class _Lease:
    """One for the process, so that a signal between two epochs is not lost."""

    def __init__(self) -> None:
        self.over = self.signalled = self._begun = False
        self.progress = 0, 0.0, 0.0
        """The steps that are done, and when the first and the last of them ended."""
        self.displaced: Any = None
        """The handler of SIGTERM that ours replaced."""

    def begin(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            # It could not catch SIGTERM, would save in the midst of a step, and would end only its thread.
            raise RuntimeError("use the LeaseIterator in the main thread, around any loader that prefetches")
        if signal.getsignal(signal.SIGTERM) != self._on_signal:
            self.displaced = signal.signal(signal.SIGTERM, self._on_signal)
        rank = next(filter(None, map(os.environ.get, _RANKS)), "0")
        if not self._begun and rank == "0" and (folder := os.environ.get("CLOSEKNIT_LEASE")):
            threading.Thread(target=self._report, args=(Path(folder),), name="lease", daemon=True).start()
        if not self._begun and "KUBERNETES_SERVICE_HOST" in os.environ and hasattr(os, "setpgrp"):
            from multiprocessing.util import register_after_fork

            # Out of the group that a launcher signals. The end of the container leaves none of them behind.
            register_after_fork(self, lambda _: os.setpgrp())
        self._begun = True

    def let_go(self) -> None:
        """In a forked child, such as a loader's worker, which its parent must be able to terminate."""
        if signal.getsignal(signal.SIGTERM) == self._on_signal:
            signal.signal(signal.SIGTERM, self.displaced or signal.SIG_DFL)
        self._begun = False

    def _on_signal(self, *_: object) -> None:
        self.over = self.signalled = True
        # PyTorch raises from this handler once a worker has died, be it in the midst of a step or of a save.
        if hasattr(signal, "SIGCHLD") and callable(theirs := signal.getsignal(signal.SIGCHLD)):
            signal.signal(signal.SIGCHLD, partial(_quietly, theirs))

    def _report(self, account: Path) -> None:
        pause, said = _FIRST_PAUSE, ""
        while not self.over:
            time.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE)
            steps, first, last = self.progress
            report = {"steps": steps - 1, "seconds": last - first} if last > first else None
            try:
                if _exchange(account, report).get("ended") is True:
                    self.over = True
            except Exception as error:  # training goes on, whatever becomes of a report
                if said != (said := f"{type(error).__name__}: {error}"):
                    log.warning("cannot report to the scheduler: %s", said)


def _quietly(handler: Callable[..., object], *arguments: object) -> None:
    with suppress(Exception):
        handler(*arguments)


def _exchange(account: Path, report: dict[str, float] | None) -> dict[str, Any]:
    """Write this pod's PodLease, and give it as it then stands. The token says which pod this is."""
    import http.client
    import ssl

    token = (account / "token").read_text().strip()  # the kubelet renews it
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["kubernetes.io"]
    pod = claims["pod"]
    owner = {"apiVersion": "v1", "kind": "Pod", "name": pod["name"], "uid": pod["uid"]}
    body = {
        "apiVersion": "closeknit.io/v1",
        "kind": "PodLease",
        "metadata": {"name": pod["uid"], "ownerReferences": [owner]},
        **({"report": report} if report else {}),
    }
    path = f"/apis/closeknit.io/v1/namespaces/{claims['namespace']}/podleases/{pod['uid']}"
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/apply-patch+yaml"}
    server = http.client.HTTPSConnection(
        os.environ["KUBERNETES_SERVICE_HOST"],
        int(os.environ.get("KUBERNETES_SERVICE_PORT", 443)),
        timeout=10,
        context=ssl.create_default_context(cafile=account / "ca.crt"),
    )
    try:
        server.request("PATCH", f"{path}?fieldManager=closeknit-lease&force=true", json.dumps(body), headers)
        answer = server.getresponse()
        if answer.status >= 300:
            raise OSError(f"{answer.status} {answer.read(400).decode(errors='replace').strip()}")
        return dict(json.load(answer))
    finally:
        server.close()


_lease = _Lease()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lease.let_go)
