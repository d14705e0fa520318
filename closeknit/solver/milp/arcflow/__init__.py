"""The arc-flow model: gangs are cut into pieces, and pieces are packed into classes of nodes and leaves."""
