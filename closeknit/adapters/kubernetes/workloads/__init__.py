"""Jobs and pod groups: what each project's objects say of a gang, and the pods that they would make."""
