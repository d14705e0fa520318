"""With required rail locality, the pods of a role have their NICs on the same rails."""

from closeknit.check.context import Faults, PlanContext
from closeknit.models import Pod
from closeknit.state.cluster.tree import Site
from closeknit.state.gangs.pods import pod_name


def check(context: PlanContext) -> Faults:
    for placed in context.roles:
        if placed.role.nics and placed.role.locality.rail == "required":
            named = [each for each in (*placed.held.values(), *placed.pods.values()) if each[0].nics]
            if not named:
                continue
            first, wanted = named[0][0], _rails(*named[0])
            for pod, site in placed.pods.values():
                if pod.nics and (rails := _rails(pod, site)) != wanted:
                    other = f"{pod_name(first)} on {', '.join(wanted)}"
                    yield placed.gang, f"{pod_name(pod)} is on the rails {', '.join(rails)}, and {other}"


def _rails(pod: Pod, site: Site) -> list[str]:
    return sorted({site.layout.rails[name] for name in pod.nics if name in site.layout.rails})
