"""Gate the GPU pods of steered namespaces as they are created. While it is down, pods pass ungated.

Every binder serves it, with a certificate that it makes at its start and enters in the webhook's
configuration. An admission policy would need Kubernetes 1.36, and would go on gating while closeknit is down.
"""
