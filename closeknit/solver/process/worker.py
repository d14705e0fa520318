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

from closeknit.solver.process.caches import forget_rounds
from closeknit.solver.search.loop import search
from closeknit.solver.search.request import InitialSolution, SearchRequest
from closeknit.solver.solution.budget import Budget

_Task = tuple[int, SearchRequest, Budget, queue.SimpleQueue[InitialSolution]]


def _listen(source: BinaryIO, tasks: queue.SimpleQueue[_Task]) -> None:
    """Each message says how many seconds are left. A job comes first, then its floor, then only seconds."""
    budget, lower_bounds = Budget(), queue.SimpleQueue[InitialSolution]()
    try:
        while True:
            number, message, seconds = pickle.load(source)
            if isinstance(message, SearchRequest):
                budget, lower_bounds = Budget(seconds), queue.SimpleQueue[InitialSolution]()
                tasks.put((number, message, budget, lower_bounds))
            else:
                budget.end_in(seconds)
                lower_bounds.put(message or InitialSolution({}, [], []))
    finally:
        os._exit(0)


def main() -> None:
    sink = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # solvers print
    number = 0

    def send(pod_type: str, content: object = None) -> None:
        try:
            sink.write(pickle.dumps((number, pod_type, content), pickle.HIGHEST_PROTOCOL))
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
        number, request, budget, lower_bounds = tasks.get()
        try:
            search(request, budget, lower_bounds.get, lambda found: send("found", found))
        except Exception:
            send("failed", traceback.format_exc())
