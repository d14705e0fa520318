"""The search's process: it loads the solvers once, then runs one search after another."""

import gc
import os
import queue
import threading
import traceback

from closeknit.solver.process.caches import forget_rounds
from closeknit.solver.process.child import Parent
from closeknit.solver.search.loop import search
from closeknit.solver.search.request import InitialSolution, SearchRequest
from closeknit.solver.solution.budget import Budget

_Task = tuple[int, SearchRequest, Budget, queue.SimpleQueue[InitialSolution]]


def _listen(parent: Parent, tasks: queue.SimpleQueue[_Task]) -> None:
    """Each message says how many seconds are left. A request comes first, and its initial solution next."""
    budget, initial = Budget(), queue.SimpleQueue[InitialSolution]()
    try:
        while True:
            number, message, seconds = parent.receive()
            if isinstance(message, SearchRequest):
                budget, initial = Budget(seconds), queue.SimpleQueue[InitialSolution]()
                tasks.put((number, message, budget, initial))
            else:
                budget.end_in(seconds)
                initial.put(message or InitialSolution({}, [], []))
    finally:
        os._exit(0)


def main() -> None:
    parent, number, tasks = Parent(), 0, queue.SimpleQueue[_Task]()

    def send(kind: str, content: object = None) -> None:
        parent.send((number, kind, content))

    threading.Thread(target=_listen, args=(parent, tasks), daemon=True).start()
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()  # it would have slowed the imports by a sixth
    while True:
        send("done")
        forget_rounds()
        gc.collect()  # it hardly ever runs by itself, and a small cycle can hold a whole model
        number, request, budget, initial = tasks.get()
        try:
            search(request, budget, initial.get, lambda found: send("found", found))
        except Exception:
            send("failed", traceback.format_exc())
