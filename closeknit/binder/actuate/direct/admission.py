"""Whether the API server might refuse one binding of a gang, and accept another."""

from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import list_all
from closeknit.kube.client.resources import Object, Resource

_GROUP = "admissionregistration.k8s.io"
_HOOKS = (
    Resource("ValidatingWebhookConfiguration", f"{_GROUP}/v1", "validatingwebhookconfigurations"),
    Resource("MutatingWebhookConfiguration", f"{_GROUP}/v1", "mutatingwebhookconfigurations"),
    Resource("ValidatingAdmissionPolicy", f"{_GROUP}/v1", "validatingadmissionpolicies"),
    Resource("MutatingAdmissionPolicy", f"{_GROUP}/v1", "mutatingadmissionpolicies"),
)
_BINDINGS = frozenset({"pods/binding", "pods/*", "*/binding", "*/*"})


def judges_bindings(api: Api) -> bool:
    """A webhook or policy looks at bindings, or we cannot tell."""
    for resource in _HOOKS:
        try:
            if any(map(_looks_at_bindings, list_all(api, resource, patience=0)[0])):
                return True
        except ApiError as error:
            if error.status != 404:
                return True
    return False


def _looks_at_bindings(hook: Object) -> bool:
    rules = [rule for webhook in hook.get("webhooks") or () for rule in webhook.get("rules") or ()]
    rules += hook.get("spec", {}).get("matchConstraints", {}).get("resourceRules", ())
    core = (rule for rule in rules if {"", "*"}.intersection(rule.get("apiGroups", ())))
    return any(_BINDINGS.intersection(rule.get("resources", ())) for rule in core)
