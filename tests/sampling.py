"""`make test` runs a sample of each long proof, and `make proof` runs it whole."""

from hypothesis import settings


def is_whole():
    return settings.get_current_profile_name() == "proof"


def fewer(times):
    """Hypothesis' settings for a test whose examples are slow."""
    return settings() if is_whole() else settings(max_examples=settings().max_examples // times)
