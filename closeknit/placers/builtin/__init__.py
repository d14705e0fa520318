"""How other schedulers place one job. These use only what every placer is given."""
