"""A role's GPUs are of one model, or of those that it holds, unless it says `mixModels`."""

from closeknit.check.context import Faults, PlanContext
from closeknit.state.gangs.pods import ByIndex


def check(context: PlanContext) -> Faults:
    for placed in context.roles if len(context.cluster.models) > 1 else ():
        role, sites = placed.role, placed.sites
        if (len(sites) == 1 and len(sites[0].layout.models) < 2 and not placed.held) or role.mix_models:
            continue
        new, held = _models(placed.pods), _models(placed.held)
        if held and not new <= held:
            yield placed.gang, f"{role.name} holds {_spell(held)}, and gets {_spell(new - held)}"
        elif not held and len(new) > 1:
            yield placed.gang, f"{role.name} gets {_spell(new)}, and does not say mixModels"


def _models(pods: ByIndex) -> set[str | None]:
    models: set[str | None] = set()
    for pod, site in pods.values():
        layout = site.layout
        if pod.gpus:
            models.update(
                layout.models if len(layout.models) < 2 else (gpu.model for gpu in layout.named(pod))
            )
    return models


def _spell(models: set[str | None]) -> str:
    return " and ".join(sorted(model or "an unknown model" for model in models))
