"""Many replays, of placers or of policies: what they range over, where they run, and where they are kept."""
