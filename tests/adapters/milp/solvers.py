"""Other solvers, with their default settings. Each reads a model's file, and writes its own `.sol` file."""

import subprocess

import highspy
import pulp


def highs(model, style=0, **options):
    solver = highspy.Highs()
    for name, value in {"output_flag": False, **options}.items():
        solver.setOptionValue(name, value)
    assert solver.readModel(str(model)) == highspy.HighsStatus.kOk
    solver.run()
    solver.writeSolution(str(solution := model.with_suffix(".sol")), style)
    return solution


def cbc(model, *options):
    solution = model.with_suffix(".sol")
    command = [pulp.PULP_CBC_CMD().path, model, *options, "solve", "solution", solution]
    subprocess.run(command, check=True, capture_output=True)
    return solution
