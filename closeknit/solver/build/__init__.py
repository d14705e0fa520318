"""From a round to its problem. Only the parent process needs this, and the names that it keeps."""
