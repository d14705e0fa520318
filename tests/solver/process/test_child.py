import queue

from closeknit.solver.process.child import Child, Exited

ECHO = """from closeknit.solver.process.child import Parent
parent = Parent()
print("what a solver prints", flush=True)
parent.send(parent.source.read(parent.receive()))
import os; os._exit(7)"""


def test_a_body_goes_whole_and_the_exit_status_comes_last():
    received, body = queue.SimpleQueue(), [b"a" * 2**20, b"b"]
    Child(ECHO, received.put).send(2**20 + 1, body)
    assert received.get(timeout=60) == b"".join(body)
    assert received.get(timeout=60) == Exited(7)


def test_a_child_that_reads_nothing_does_not_hold_up_its_parent():
    received = queue.SimpleQueue()
    child = Child("import time; time.sleep(600)", received.put)
    child.send(None, [b"a" * 2**24])
    child.close()
    assert received.get(timeout=60) == Exited(-9)
