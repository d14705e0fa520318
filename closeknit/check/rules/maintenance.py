"""A maintenance window admits only gangs that end in time or are preemptible, and none once under way."""

from closeknit.check.context import Faults, PlanContext


def check(context: PlanContext) -> Faults:
    windows = sorted(context.round.maintenance, key=lambda window: window.starts_in, reverse=True)
    soonest = {node: window.starts_in for window in windows for node in window.nodes}
    for placed in context.gangs if soonest else ():
        gang = placed.gang
        duration = context.round.options.assumed_duration if gang.duration is None else gang.duration
        for node in dict.fromkeys(site.node.name for site in placed.new.sites):
            starts_in = soonest.get(node)
            if starts_in is None:
                continue
            if not starts_in:
                yield gang.name, f"{node} is under maintenance"
            elif not gang.preemptible and duration > starts_in:
                runs = "states no duration" if gang.duration is None else f"runs for {gang.duration:.10g} s"
                yield gang.name, f"maintenance of {node} starts in {starts_in:.10g} s, and it {runs}"
