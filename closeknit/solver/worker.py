"""The child process: it loads the solvers once, then runs one search after another.

Messages are pickles on its standard input and output. It ends when its input does.
"""

import gc
import os
import pickle
import queue
import sys
import threading
import traceback
from typing import BinaryIO

from closeknit.solver.budget import Budget
from closeknit.solver.caches import forget_rounds
from closeknit.solver.job import Floor, Job
from closeknit.solver.search import search

_Task = tuple[int, Job, Budget, queue.SimpleQueue[Floor]]


def _listen(source: BinaryIO, tasks: queue.SimpleQueue[_Task]) -> None:
    """Each message says how many seconds are left. A job comes first, then its floor, then only seconds."""
    budget, floors = Budget(), queue.SimpleQueue[Floor]()
    try:
        while True:
            number, message, seconds = pickle.load(source)
            if isinstance(message, Job):
                budget, floors = Budget(seconds), queue.SimpleQueue[Floor]()
                tasks.put((number, message, budget, floors))
            else:
                budget.end_in(seconds)
                floors.put(message or Floor({}, [], []))
    finally:
        os._exit(0)


def main() -> None:
    sink = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # solvers print
    number = 0

    def send(kind: str, content: object = None) -> None:
        try:
            sink.write(pickle.dumps((number, kind, content), pickle.HIGHEST_PROTOCOL))
            sink.flush()
        except OSError:
            os._exit(0)

    tasks = queue.SimpleQueue[_Task]()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, tasks), daemon=True).start()
    gc.freeze()
    gc.set_threshold(100_000)
    while True:
        send("done")
        forget_rounds()
        gc.collect()  # it hardly ever runs by itself, and a small cycle can hold a whole model
        number, job, budget, floors = tasks.get()
        try:
            search(job, budget, floors.get, lambda found: send("found", found))
        except Exception:
            send("failed", traceback.format_exc())
