"""What a cell means is decided by its own column."""

import csv
import io
from datetime import UTC, datetime
from functools import partial

import pytest

from closeknit import InputError
from closeknit.adapters.core.source import Text
from closeknit.adapters.traces import cells, gavel, times
from closeknit.adapters.traces.read import trace_from
from closeknit.adapters.traces.table import candidates
from tests.solver.rounds import cluster, round_of

CLUSTER = round_of(cluster(4))
MORNING = datetime(2026, 3, 14, 9, 30, tzinfo=UTC).timestamp()


def column(parse, *texts, name="x", delimiter=","):
    """Beside names that would settle every doubt the other way."""
    file = io.StringIO()
    rows = [("name", name), *((f"3,5 16-8-32 {n}", text) for n, text in enumerate(texts))]
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(rows)
    table = next(table for table in candidates(Text("f", file.getvalue())) if table.has("name", "x"))
    return [row.required("x", parse) for row in table.rows()]


durations, arrivals = partial(column, times.duration), partial(column, times.arrival)


@pytest.mark.parametrize(
    "text",
    [
        *("5400", "5,400", "5.4E3", "90m", "90 min", "1.5 Hours", "1h30m", "1 hour, 30 minutes"),
        *("1:30", "1:30:00", "0-01:30:00", "0-01:30", "0 days 01:30:00", "0 days 01:30:00.000000000"),
        *("PT90M", "P0DT1H30M0S", "0.01:30:00", "1,5 h", "5,400 s", "5400000000000 nanoseconds"),
    ],
)
def test_an_hour_and_a_half(text):
    assert durations(text) == [5400]


def test_durations_of_days_and_of_minutes():
    assert durations("1 day, 2:00:00", "26:00:00", "1-02:00:00", "2 days") == [93_600] * 3 + [172_800]
    assert durations("1:30", "2:00.5") == [90, 120.5]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T10:30:00+01:00",
        "2026-03-14 09:30:00 UTC",
        "2026-03-14 10:30:00 +0100 CET",
        "2026/03/14 09:30",
        "14 Mar 2026 09:30:00",
        "14-Mar-26 9:30",
        "March 14, 2026 9:30\u202fAM",
        "Sat Mar 14 09:30:00 2026",
        "Sat Mar 14 2026 15:00:00 GMT+0530",
        "3/14/26 9:30 AM",
        "14/03/2026 09:30",
        "14.03.2026 09:30:00",
        "20260314093000",
        "1773480600",
        "1773480600000",
        "1773480600000000000",
    ],
)
@pytest.mark.parametrize("parse", [times.arrival, times.date, times.moment])
def test_one_morning(parse, text):
    assert column(parse, text) == [MORNING]


def test_any_cell_of_the_column_settles_the_order():
    first, second = arrivals("3/4/2026 9:30", "3/25/2026 9:30")
    assert second - first == 21 * 86_400
    first, second = arrivals("3/4/2026 9:30", "25/4/2026 9:30")
    assert second - first == 22 * 86_400
    first, second = arrivals("31/12/25", "01/01/26")
    assert second - first == 86_400


def test_any_cell_of_the_column_settles_the_decimal_mark():
    assert durations("120.500") == [120.5]
    assert durations("3.660", "1,5", delimiter=";") == [3660, 1.5]
    assert durations("3.660", "1.5", delimiter=";") == [3.66, 1.5]
    assert durations("3,660", "1\u00a0234,5") == [3.66, 1234.5]


def test_numbers_before_a_unit_follow_their_column_too():
    assert durations("3.660 s", "1,5 h", delimiter=";") == [3660, 5400]
    assert column(cells.size, "1.024 Mi", "1,5Gi", delimiter=";") == [2**30, 1.5 * 2**30]
    assert column(cells.share, "6,250%", "12,5 %") == [0.0625, 0.125]


def test_seconds_of_a_date_may_have_a_decimal_comma():
    assert arrivals("14.03.2026 09:30:15,5") == [MORNING + 15.5]


def test_a_column_shows_that_its_numbers_are_what_they_seem():
    assert durations("0.0625", "3600") == [0.0625, 3600]
    assert durations("0.5", "0.001", "12.345678") == [0.5, 0.001, 12.345678]
    assert arrivals("1.77348E+09", "1.7734806E+09") == [MORNING - 600, MORNING]
    assert column(cells.size, "536870912", "17179869184") == [2**29, 2**34]


def test_a_list_of_nodes_that_lacks_a_column_is_told_which(refusal):
    assert "f:1: the header lacks the column sn" in refusal(f="cpu_milli,memory_mib,gpu\n64000,262144,2")


def test_a_spreadsheets_days_are_told_from_seconds():
    assert arrivals("46095.395833", "46096.5") == [MORNING, MORNING + 26.5 * 3600]
    assert arrivals("0", "46095.395833") == [0, 46095.395833]
    assert arrivals("40000", "50000") == [40_000, 50_000]


@pytest.mark.parametrize(
    ("parse", "name", "text", "value"),
    [
        (times.duration, "x (h)", "1.5", 5400),
        (times.duration, "x [min]", "90", 5400),
        (times.duration, "x (mm:ss)", "1:30", 90),
        (times.duration, "x (min)", "1:30", 90),
        (times.duration, "x (hh:mm:ss)", "01:30:00", 5400),
        (times.duration, "x (d)", "0.0625", 5400),
        (times.duration, "x (s)", "0.0625", 0.0625),
        (times.arrival, "x (UTC)", "2026-03-14 09:30", MORNING),
        (cells.size, "x (KiB)", "16777216", 16 * 2**30),
        (times.arrival, "x (ms)", "400000000", 400_000),
        (times.arrival, "x (date)", "46095", MORNING - 9.5 * 3600),
        (times.date, "x (s)", "46095", 46_095),
        (cells.size, "x (GiB)", "80", 80 * 2**30),
        (cells.size, "x", "85899345920", 80 * 2**30),
        (cells.share, "x (%)", "25", 0.25),
        (cells.share, "x", "25%", 0.25),
    ],
)
def test_units(parse, name, text, value):
    assert column(parse, text, name=name) == [value]


@pytest.mark.parametrize(
    ("parse", "texts", "message"),
    [
        (times.duration, ["88", "3.660"], 'f:3: x: "3.660" has two readings, 3.66 and 3660'),
        (cells.count, ["16,384"], "two readings, 16.384 and 16384"),
        (times.duration, ["1.5", "2,5"], 'f:3: x: "2,5" and "1.5" have different decimal marks'),
        (times.arrival, ["3/4/2026", "3/12/2026"], "the day or the month first: 2026-04-03 or 2026-03-04"),
        (times.arrival, ["26-03-14"], "the day or the year first: 2014-03-26 or 2026-03-14"),
        (times.arrival, ["26/03/14", "26/03/15"], "the year last or first: 2014-03-26 or 2026-03-14"),
        (times.arrival, ["3/25/2026", "25/3/2026"], "in different orders"),
        (times.arrival, ["46095", "46096"], "may be seconds, or the date 2026-03-14"),
        (times.arrival, ["20260314", "20260315"], "may be seconds, or the date 2026-03-14"),
        (times.arrival, ["1773480600", "1773480600000"], "in different units"),
        (times.duration, ["45:10", "1:02:03"], "hours and minutes, or minutes and seconds"),
        (times.arrival, ["14 Mar 09:30"], "is not a date"),
        (times.arrival, ["March 2026"], "is not a date"),
        (times.arrival, ["2026/13/01"], "is not a date"),
        (times.arrival, ["2026-03-14 09:30 CST"], "is not a date"),
        (times.duration, ["45:10", "1 day, 1:02:03"], "hours and minutes, or minutes and seconds"),
        (times.duration, ["88 s", "3.660 s"], "two readings, 3.66 and 3660"),
        (times.duration, ["0.0625", "0.25"], "may be seconds, or a spreadsheet's days: 1:30:00"),
        (times.duration, ["1,083333333", "0,5"], "a spreadsheet's days: 1 day, 2:00:00"),
        (times.duration, ["P1M"], "is not a duration"),
        (times.arrival, ["14. Okt 2026"], "is neither a date nor a duration"),
        (times.arrival, ["1.77348E+12", "1.77349E+12"], "a Unix time that a spreadsheet has rounded"),
        (cells.size, ["16000000", "64Gi"], "may be bytes, or KiB or MiB"),
        (cells.size, ["1.024 MiB"], "two readings, 1.024 and 1024"),
        (cells.size, ["80"], "80 may be bytes, or a size with its unit left out"),
    ],
)
def test_what_has_two_readings_or_none_is_refused(parse, texts, message):
    with pytest.raises(InputError) as caught:
        column(parse, *texts, delimiter=";")
    assert message in str(caught.value)


def test_a_plain_trace_as_pandas_writes_it():
    text = ",name,arrival,duration,replicas,gpus,gpuShare,gpuMemory (GiB),priority\n"
    text += "0,a,2026-03-14 09:30:00+00:00,0 days 01:30:00,1,1,25%,20,<NA>"
    (job,) = trace_from(Text("f", text), CLUSTER)
    assert (job.work, job.gpus, job.asks.roles[0].gpu_memory) == (5400, 0.25, 20 * 2**30)


def test_memory_needs_a_unit_in_traces_and_in_lists_of_nodes(refusal):
    with pytest.raises(InputError, match="f:2: gpuMemory: 80 may be bytes"):
        trace_from(Text("f", "name,arrival,duration,replicas,gpus,gpuMemory\na,0,1,1,1,80"), CLUSTER)
    assert "12 may be bytes" in refusal(f="machineId,number of GPUs,single GPU mem\nm0,2,12")


def test_gavels_columns_are_decided_alike():
    line = "A\trun\t--steps\t0\t100\t{}\t1\n".format
    assert [job.arrival for job in gavel.read(Text("f", line("1.852") + line("2,5")))] == [1852, 2.5]
    with pytest.raises(InputError, match=r"f:1: in the arrival column, .* has two readings"):
        gavel.read(Text("f", line("1.852") + line("88")))
