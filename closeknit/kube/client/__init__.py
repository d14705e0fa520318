"""The Kubernetes API as raw JSON, one module for each verb. Typed models cost several times the CPU."""
