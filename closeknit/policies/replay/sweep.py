"""Many runs: here, on local processes or on a Dask cluster. Those already in a folder are not run again."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from hashlib import sha256
from importlib.metadata import version
from multiprocessing.connection import Connection
from pathlib import Path

from closeknit.adapters.core.source import SourceLocation
from closeknit.models.errors import InputError, quoted
from closeknit.policies.replay.checkpoint import restore, store
from closeknit.policies.replay.result import RunResult
from closeknit.policies.replay.run import Progress, run
from closeknit.policies.replay.setup import Setup

_CONNECT_SECONDS = 10


def sweep(
    setups: Sequence[Setup],
    processes: int = 1,
    dask: str | None = None,
    folder: str | Path | None = None,
    progress: Progress = lambda *_: None,
) -> list[RunResult | None]:
    """In the order of `setups`. After Ctrl-C, those that are not finished are `None`."""
    paths = [_path(Path(folder), setup) if folder else None for setup in setups]
    # Another's policy can depend on any file or variable, so no fingerprint shows that its run still holds.
    results = [
        _stored(path) if path and one.is_built_in else None for path, one in zip(paths, setups, strict=True)
    ]
    left = {number: setups[number] for number, done in enumerate(results) if done is None}
    progress(len(setups) - len(left), len(setups), "runs")
    with suppress(KeyboardInterrupt), _finishing(left, processes, dask) as finishing:
        for count, (number, result) in enumerate(finishing, len(setups) - len(left) + 1):
            if path := paths[number]:
                store(path, result)
            results[number] = result
            progress(count, len(setups), "runs")
    return results


def _path(folder: Path, setup: Setup) -> Path:
    """Named for all that the result depends on, so one folder can serve any sweeps."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot be a folder: {str(error.strerror).lower()}", file=str(folder)) from None
    inputs = (setup.fingerprints(), setup.policy_name, setup.window, setup.load, version("closeknit"))
    return folder / f"run-{sha256(repr(inputs).encode()).hexdigest()[:24]}.json"


def _stored(path: Path) -> RunResult | None:
    try:
        return restore(path, RunResult, "run") if path.exists() else None
    except InputError as error:
        SourceLocation(str(path)).warn(f"{error.cause}. It is run again.")
        return None


@contextmanager
def _finishing(
    setups: dict[int, Setup], processes: int, dask: str | None
) -> Iterator[Iterator[tuple[int, RunResult]]]:
    # A new process could not find a function of a notebook or a script. Dask sends it along.
    named = all(isinstance(setup.source, str) for setup in setups.values())
    if not setups or (dask is None and (min(processes, len(setups)) <= 1 or not named)):
        yield ((number, run(setup)) for number, setup in setups.items())
        return
    with _local(min(processes, len(setups))) if dask is None else _remote(dask) as executor:
        with _interrupts_held():
            numbers = {executor.submit(run, setup): number for number, setup in setups.items()}
        yield ((numbers[future], future.result()) for future in as_completed(numbers))


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process started meanwhile inherits the mask, so Ctrl-C cannot strike it among its imports."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _local(processes: int) -> Iterator[Executor]:
    """Spawned, because HiGHS has threads. A worker ends when `held` closes, even if the parent is killed."""
    context = multiprocessing.get_context("spawn")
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
    with client:
        if not client.nthreads():
            SourceLocation(address).warn("has no workers yet. The sweep waits for some.")
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, OSError) as error:
            raise InputError(f"the cluster lost a run: {error}", ("dask",)) from None
