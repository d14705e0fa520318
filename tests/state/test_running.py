from closeknit.planning.generated import generate
from closeknit.state.running import RunningPods
from closeknit.state.standing import Standing


def test_holdings_that_follow_an_earlier_round_are_those_counted_afresh():
    """One gang ends, one asks for more CPU than its node has, and one is put on another's GPUs."""
    before = Standing(generate("islands", "1k", 1))
    earlier = RunningPods(before)
    _, hungry, twice, *others = (gang for gang in before.round.gangs if gang.placement)
    hungry = hungry.replace(roles=(hungry.roles[0].replace(resources={"cpu": 9999}),))
    gangs = (hungry, twice, twice.replace(name="again"), *others)
    now = Standing(before.round.replace(gangs=gangs), before.hardware)
    following, afresh = RunningPods(now, earlier), RunningPods(now)
    assert (following.held, following.busy_domains) == (afresh.held, afresh.busy_domains)
    assert following.warnings == afresh.warnings != ()
    assert any(held is earlier.held.get(site) for site, held in following.held.items())
