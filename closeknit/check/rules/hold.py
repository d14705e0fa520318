"""A gang on hold gets no new pod."""

from closeknit.check.trial import Faults, Trial


def check(trial: Trial) -> Faults:
    for placed in trial.gangs:
        if placed.gang.hold:
            yield placed.gang.name, f"it is on hold: {placed.gang.hold}"
