"""Objects that come from files, and the manifests that go back to one."""
