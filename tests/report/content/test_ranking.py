import pytest

from closeknit.planning.replay.simulation import PlacerFigures
from closeknit.planning.timeline.state import JobHistory
from closeknit.planning.timeline.summary import summarise
from closeknit.report.content.ranking import findings
from closeknit.report.content.replays import OF_PLACERS, ReplayAccount, ReplayGroup, placed_run
from closeknit.report.terminal.replay import replay_view
from closeknit.report.terminal.screen import render


def account(**hours):
    """For each placer, when each job ends. All arrive at 0, and one without an end is refused."""
    groups = []
    for name, ends in hours.items():
        records = [
            JobHistory(f"j{at}", 0, 8, 0, end=end and end * 3600, refusal=None if end else "too wide")
            for at, end in enumerate(ends)
        ]
        figures = PlacerFigures(**dict(summarise(records, 8)), placer=name)
        groups.append(ReplayGroup(name, None, [placed_run(figures, records)]))
    return ReplayAccount("some jobs", groups, OF_PLACERS, [], [])


@pytest.mark.parametrize(
    ("hours", "answer"),
    [
        ({"a": [4], "b": [3], "c": [5]}, "b wins, with a mean completion time 25.0% shorter than under a"),
        (
            {"a": [2], "b": [2], "c": [4]},
            "a and b share the win, with a mean completion time 50.0% shorter than under c",
        ),
        ({"a": [2], "b": [2]}, "a and b tie, with a mean completion time of 2.00 h"),
        ({"a": [1, None], "b": [2, 9]}, "b wins: it finishes 1 more job than a"),
        (
            {"a": [1, None], "b": [None, 9]},
            "Nobody wins, as each leaves a job unfinished that another finishes",
        ),
        ({"a": [2, None], "b": [1, None]}, "b wins, with a mean completion time 50.0% shorter than under a"),
        ({"a": [None], "b": [None]}, "No job finishes"),
    ],
)
def test_who_wins(hours, answer):
    assert findings(account(**hours))[0] == answer


def test_the_answer_is_followed_by_what_the_winner_loses_on():
    assert findings(account(a=[1, 6, None], b=[4, 4, None]))[1] == [
        "No run finishes j2.",
        "b is best on p99 completion time and makespan.",
    ]


def test_the_terminal_gives_a_ratio_only_of_the_same_jobs():
    assert "a ÷ b" in render(replay_view(account(a=[1, 8], b=[2, 9])))
    text = render(replay_view(account(a=[1, None], b=[2, 9])))
    assert "÷" not in text and "a is not ranked: its times leave out j1" in text
