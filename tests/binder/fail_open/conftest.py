from tests.binder.steered import installed, world  # noqa: F401
