"""One reader for each form in which Slurm tells what it has and runs. Each gives `SlurmPart`s."""
