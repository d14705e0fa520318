"""Enter the webhook and this process's certificate with the API server, and check that it is called."""

import base64
import logging
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Event, Lock, Thread

from closeknit.binder.metrics import Metrics
from closeknit.binder.steering import GATED, Steering
from closeknit.binder.webhook.address import WebhookAddress
from closeknit.binder.webhook.admission import MIGHT_NEED_GATE
from closeknit.binder.webhook.server import serving_reviews
from closeknit.binder.writes.conflicts import TRIES
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError, ignoring
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import CONFIG_MAPS, Object, Resource
from closeknit.kube.client.writing import create, replace

log = logging.getLogger(__name__)

WEBHOOKS = Resource(
    "MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations"
)
NAME = "closeknit-gates"
_PROBE = "closeknit-webhook-probe"
"""A ConfigMap that is only ever created in a dry run."""
_TRUSTED = 16
"""Certificates, of the processes that started last."""
_PERIOD, _SOON, _MISSES = 10.0, 0.5, 4
"""Seconds between probes, and while fewer than so many in a row have failed."""
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n", re.DOTALL)


class Registration:
    """The leader says what is gated and whom to call. Every binder adds its certificate, as all answer."""

    def __init__(
        self, api: Api, steering: Steering, client: Object, certificate: bytes, metrics: Metrics
    ) -> None:
        self._api, self._steering, self._client, self._certificate = api, steering, client, certificate
        self._metrics, self._writing = metrics, Lock()

    def enter(self, as_leader: bool) -> None:
        with self._writing:
            for _ in range(TRIES - 1):
                with ignoring(409):
                    return self._enter(as_leader)
            return self._enter(as_leader)

    def lead(self, over: Event) -> None:
        self._try(as_leader=True)
        Thread(target=self._keep_probing, args=(over,), name="probe", daemon=True).start()

    def stay_entered(self) -> None:
        while not self._api.closed.wait(_PERIOD):
            self._try(as_leader=False)

    def _try(self, as_leader: bool) -> None:
        try:
            self.enter(as_leader)
        except ApiError as error:
            log.warning("cannot register the webhook", extra={"error": str(error)})

    def _enter(self, as_leader: bool) -> None:
        stored = get(self._api, WEBHOOKS, None, NAME, patience=3)
        hooks = (stored or {}).get("webhooks") or []
        trusted = (
            _PEM.findall(base64.b64decode(hooks[0]["clientConfig"].get("caBundle", ""))) if hooks else []
        )
        if self._certificate not in trusted:
            trusted = [*trusted, self._certificate][-_TRUSTED:]
        elif not as_leader:
            return
        bundle = {"caBundle": base64.b64encode(b"".join(trusted)).decode()}
        hooks = hooks if hooks and not as_leader else self._hooks()
        wanted = {"webhooks": [hook | {"clientConfig": hook["clientConfig"] | bundle} for hook in hooks]}
        if stored:
            replace(self._api, WEBHOOKS, stored | wanted, patience=3)
        else:
            create(self._api, WEBHOOKS, {"metadata": {"name": NAME}} | wanted, patience=3)

    def _hooks(self) -> list[Object]:
        own = {"matchLabels": {"kubernetes.io/metadata.name": self._steering.own_namespace}}
        return [
            self._hook("pods", self._steering.selector, MIGHT_NEED_GATE),
            self._hook("configmaps", own, f"request.dryRun && object.metadata.name == '{_PROBE}'"),
        ]

    def _hook(self, resource: str, namespaces: Object, condition: str) -> Object:
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]}
        return {
            "name": f"{resource}.gates.closeknit.io",
            "clientConfig": self._client,
            "rules": [rule],
            "namespaceSelector": namespaces,
            "matchConditions": [{"name": "concerns-closeknit", "expression": condition}],
            "failurePolicy": "Ignore",
            "timeoutSeconds": 5,
            "reinvocationPolicy": "IfNeeded",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }

    def _keep_probing(self, over: Event) -> None:
        """A webhook that fails open fails without a sign, as behind a firewall."""
        misses, was_reached = 0, False
        while not over.wait(_PERIOD if was_reached or misses >= _MISSES else _SOON):
            try:
                is_reached = self._is_reached()
            except ApiError:
                continue
            misses = 0 if is_reached else misses + 1
            self._metrics.unreached.set(misses >= _MISSES)
            if is_reached and not was_reached:
                log.info("steering", extra={"webhook": self._client})
            elif misses == _MISSES:
                log.error("the API server cannot call the webhook, so no pod is gated", extra=self._client)
            if misses and not over.is_set():
                self._try(as_leader=True)
            was_reached = is_reached
        self._metrics.unreached.set(0)

    def _is_reached(self) -> bool:
        path, probe = CONFIG_MAPS.path(self._steering.own_namespace), {"metadata": {"name": _PROBE}}
        made = self._api.call("POST", path, probe, {"dryRun": "All"}, patience=10)
        return GATED in made["metadata"].get("annotations", {})


@contextmanager
def webhook(
    api: Api, steering: Steering, address: WebhookAddress, metrics: Metrics
) -> Iterator[Registration]:
    with closing(api), serving_reviews(address.host, address.port, address.name) as (port, certificate):
        registration = Registration(api, steering, address.client_config(port), certificate, metrics)
        registration.enter(as_leader=False)
        Thread(target=registration.stay_entered, name="webhook", daemon=True).start()
        yield registration


def unregister(api: Api) -> None:
    with ignoring(404):
        api.call("DELETE", WEBHOOKS.path(None, NAME))
