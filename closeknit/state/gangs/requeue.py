"""Under Slurm, a job that loses a node stops whole and waits again."""

from closeknit.models import Gang, Round


def requeued(round: Round) -> Round:
    """Without a pod of any gang that has one on a node which is down. Other schedulers' gangs are mended."""
    down = {node.name for node in round.nodes if node.down} if round.scheduler == "slurm" else ()
    if not down:
        return round
    gangs = (_waiting(one) if any(pod.node in down for pod in one.placement) else one for one in round.gangs)
    return round.replace(gangs=tuple(gangs))


def _waiting(gang: Gang) -> Gang:
    """It gets its whole time limit again."""
    limit = None if gang.duration is None else gang.duration + (gang.ran_for or 0)
    return gang.replace(placement=(), ran_for=None, duration=limit)
