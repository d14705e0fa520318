"""From Slurm's records to a round, in the light of what the other files say."""
