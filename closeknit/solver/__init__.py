"""From a round to a verified plan: build, construct, search, output. It does no I/O.

Each package imports only from those below it:

    probe, export       what planners ask without a whole solve; the round as a MILP for other solvers
    api, variants       follow a cluster from round to round; choose among a pod's alternative GPUs
    session, recovery   one solve; the gangs that restart or take a spare back, which are settled before it
    process, output     the child and the deadline; from a solution to a verified plan
    search              the operators, and how the time is shared among them
    lns                 large neighbourhood search, and the searches with the eviction model
    milp                the arc-flow model and the eviction model
    cpsat, bounds       the exact model; bounds that need no solver
    construct, build    greedy; from a round to its problem
    solution            the only mutable state. It takes a change or refuses it, and can roll back
    objectives, rules   what a change costs, and what forbids it. Neither knows CP-SAT
    state               what is free, and what the changes so far add up to
    problem             immutable arrays

The search runs in a child process, which streams solutions and bounds until they meet or time is up. The
parent keeps back as much time as verifying greedy's plan took, and the verifier's score decides between the
two plans.

`Solver.follow` keeps the tree, the machines' layouts, and the specs and holdings of the gangs that have not
changed. Greedy first tries what still holds of the last plan, and if that meets the quick bounds, no search
runs.
"""
