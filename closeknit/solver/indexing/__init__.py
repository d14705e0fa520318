"""From a round to its index. Only the parent process needs this, and the names that it keeps."""
