"""Where the runs of a sweep take place: here, on local processes or on a Dask cluster.

A run travels by cloudpickle, so it may hold a lambda, or a function of a notebook or a script.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any, TypeVar

import cloudpickle

from closeknit.adapters.core.source import SourceLocation
from closeknit.adapters.core.user_code import is_users
from closeknit.models.errors import InputError, quoted

Result = TypeVar("Result")
_CONNECT_SECONDS = 10


@contextmanager
def finishing(
    runs: Mapping[int, Callable[[], Result]], processes: int, dask: str | None
) -> Iterator[Iterator[tuple[int, Result]]]:
    """Each run's number and result, as it ends."""
    processes = min(processes, len(runs))
    if not runs or (dask is None and processes <= 1):
        yield ((number, run()) for number, run in runs.items())
        return
    field = "processes" if dask is None else "dask"
    with _local(processes) if dask is None else _remote(dask) as executor:
        with _interrupts_held():
            # Dask takes all at once. A local run is packed only when a process is free for it.
            parcels = (_Parcel(run, field) if dask is None else _packed(run, field) for run in runs.values())
            futures = [executor.submit(_unpack_and_run, parcel, field) for parcel in parcels]
        numbers = dict(zip(futures, runs, strict=True))
        yield ((numbers[future], future.result()) for future in as_completed(numbers))


class _Parcel:
    """It arrives as the bytes of its run."""

    def __init__(self, run: object, field: str) -> None:
        self._run, self._field = run, field

    def __reduce__(self) -> tuple[type[bytes], tuple[bytes]]:
        return bytes, (_packed(self._run, self._field),)


def _packed(run: object, field: str) -> bytes:
    try:
        return bytes(cloudpickle.dumps(run))
    except Exception as error:  # a user's object can refuse in any way
        cause = f"your function cannot be sent to another process: {error}. Run it in this one."
        raise InputError(cause, (field,)) from None


def _unpack_and_run(parcel: Any, field: str) -> Any:
    try:
        run = cloudpickle.loads(parcel)
    except Exception as error:  # it imports what a user's function needs
        raise InputError(f"a worker cannot load its run: {error}", (field,)) from None
    return run()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process started meanwhile inherits the mask, so Ctrl-C cannot strike it among its imports."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _ProcessWithoutScript(multiprocessing.context.SpawnProcess):
    def start(self) -> None:
        """It does not run the user's script again, which therefore needs no `if __name__` around it."""
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = script


class _Spawning(multiprocessing.context.SpawnContext):
    Process = _ProcessWithoutScript


@contextmanager
def _local(processes: int) -> Iterator[Executor]:
    """Spawned, because HiGHS has threads. A worker ends when `held` closes, even if the parent is killed."""
    context = _Spawning()
    watched, held = context.Pipe(duplex=False)
    with ProcessPoolExecutor(processes, context, _follow, (watched,)) as executor, watched, held:
        try:
            yield executor
        except BrokenExecutor:
            cause = "a process died, perhaps for lack of memory. Try fewer, or 1 to see why."
            raise InputError(cause, ("processes",)) from None


def _follow(parent: Connection) -> None:
    def end_with_it() -> None:
        parent.poll(None)
        os._exit(1)

    sys.stdout = sys.stderr  # what a user's function prints is no part of the results
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_it, daemon=True).start()


@contextmanager
def _remote(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("needs Dask: pip install 'closeknit[dask]'", ("dask",)) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"no Dask scheduler answers at {quoted(address)}: {error}", ("dask",)) from None
    with client, _own_modules_sent_along():
        if not client.nthreads():
            SourceLocation(address).warn("has no workers yet. The sweep waits for some.")
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, OSError) as error:
            raise InputError(f"the cluster lost a run: {error}", ("dask",)) from None


@contextmanager
def _own_modules_sent_along() -> Iterator[None]:
    """A worker on another machine has the installed packages, but not the user's own files."""
    with ExitStack() as undo:
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
            is_own = isinstance(file, str) and file.endswith(".py") and is_users(file)
            if is_own and module.__name__ == name and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
