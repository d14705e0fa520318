"""`closeknit release --watch`: release whenever the binder's heartbeat has stopped."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from threading import Event, Thread

from closeknit.adapters.kubernetes.objects.steering import STEERED
from closeknit.binder.fail_open.release import holds_any, release
from closeknit.binder.heartbeat import Pulse
from closeknit.binder.registry import Registry
from closeknit.binder.settings import BinderSettings
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError

log = logging.getLogger(__name__)

_PERIOD = 5.0
_TIMEOUTS = 3
"""After so many, an orphan gives up on an API server that does not answer."""


def watch(connect: Callable[[], Api], namespace: str, is_child: bool) -> None:
    """A binder's child outlives it only until another has taken over, or all is released for good."""
    pulse, orphaned = Pulse(api := connect()), Event()

    def outlive_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        orphaned.set()

    if is_child:
        Thread(target=outlive_parent, name="parent", daemon=True).start()
    log.info("watching")
    beats, answered = 0, time.monotonic()
    while True:
        was_orphaned = orphaned.is_set()
        try:
            if pulse.has_stopped() and (was_orphaned or holds_any(api)):
                log.warning(
                    "released, as no binder is at work",
                    extra=asdict(release(connect, namespace, was_orphaned)),
                )
                if was_orphaned:
                    return
            answered = time.monotonic()
        except ApiError as error:
            log.warning("cannot watch the binder", extra={"error": str(error)})
        beats = beats if was_orphaned else pulse.beats
        if was_orphaned and (
            pulse.beats > beats + 1 or time.monotonic() > answered + _TIMEOUTS * pulse.timeout
        ):
            return  # one beat may have been the parent's last
        time.sleep(min(_PERIOD, pulse.timeout / 4))


def start_child(flags: list[str]) -> "subprocess.Popen[bytes]":
    """For a binder that has no other watchdog. The child learns of its end when its standard input closes."""
    command = [sys.executable, "-m", "closeknit", "release", "--watch", "--child", *flags]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)


def hand_over(connect: Callable[[], Api], settings: BinderSettings, child: "subprocess.Popen[bytes]") -> None:
    """When a binder is stopped. After an error, the child stays to clear up."""
    if not _has_successor(connect, settings.lease):
        log.info(
            "released, as no binder takes over", extra=asdict(release(connect, settings.namespace, True))
        )
    child.terminate()
    child.communicate()


def _has_successor(connect: Callable[[], Api], lease: float) -> bool:
    """A standby looks eight times a lease."""
    with closing(connect()) as api:
        registry, deadline = Registry(api, "", [STEERED]), time.monotonic() + lease / 4
        while not (successor := registry.rival_leader()) and time.monotonic() < deadline:
            time.sleep(0.2)
    return bool(successor)
