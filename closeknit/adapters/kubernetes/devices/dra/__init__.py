"""Dynamic Resource Allocation: ResourceSlices become devices, and claims become device requests."""
