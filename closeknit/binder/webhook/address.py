"""Where the webhook listens, and how the API server calls it."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from closeknit.kube.client.resources import Object
from closeknit.models import InputError

_BEHIND_SERVICE = 10250
"""The kubelet's port, which the firewalls of managed control planes leave open."""


@dataclass(frozen=True)
class WebhookAddress:
    host: str
    port: int
    """0 is any that is free."""
    name: str
    """The host that the API server asks for."""
    client: Object | None = None
    """The webhook's `clientConfig`, unless it is called where it listens."""

    def client_config(self, port: int) -> Object:
        return self.client or {"url": f"https://{f'[{self.host}]' if ':' in self.host else self.host}:{port}"}


def address_of(
    host: str, port: int | None, url: str | None, service: str | None, namespace: str
) -> WebhookAddress:
    if url:
        try:
            parts = urlsplit(url)
            if parts.scheme != "https" or not parts.hostname or not url.isascii() or {*"@?#"} & {*url}:
                raise ValueError
            return WebhookAddress(host, port or parts.port or 443, parts.hostname, {"url": url})
        except ValueError:
            raise InputError("must be such as https://host:9443", ("--webhook-url",)) from None
    if service:
        client = {"service": {"namespace": namespace, "name": service, "port": 443}}
        return WebhookAddress(host, port or _BEHIND_SERVICE, f"{service}.{namespace}.svc", client)
    if host in ("", "0.0.0.0", "::"):
        raise InputError("is needed to tell the API server which address to call", ("--webhook-url",))
    return WebhookAddress(host, port or 0, host)
