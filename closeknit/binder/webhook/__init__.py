"""Gate the GPU pods of steered namespaces as they are created. While it is down, pods pass ungated."""
