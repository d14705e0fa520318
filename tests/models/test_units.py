import pytest
from hypothesis import given, strategies

from closeknit.models.limits import MAX_QUANTITY
from closeknit.models.units import format_quantity, parse_duration, parse_quantity, thousandths


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        (3, 3),
        (0.1, 0.1),
        ("500m", 0.5),
        ("80Gi", 80 * 2**30),
        ("80 GiB", 80 * 2**30),
        ("80GB", 80 * 10**9),
        ("1.5Ki", 1536),
        ("2k", 2000),
        ("1e3", 1000),
        (".5", 0.5),
        ("1n", 0.001),
        ("4Pi", MAX_QUANTITY),
    ],
)
def test_quantity(text, amount):
    assert parse_quantity(text) == amount


@pytest.mark.parametrize(
    "text", ["", "Gi", "80gi", "1 2", "1e999", True, None, [1], float("nan"), float("inf")]
)
def test_not_a_quantity(text):
    with pytest.raises(ValueError, match="is not a quantity"):
        parse_quantity(text)


@pytest.mark.parametrize("text", [-1, "-1m", "5Pi", "1E", 1e30])
def test_quantity_out_of_range(text):
    with pytest.raises(ValueError, match="between 0 and 4Pi"):
        parse_quantity(text)


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        (0, 0),
        (96, 96),
        (0.25, "250m"),
        (2**20, "1Mi"),
        (2**41, "2048Gi"),
        (9 * 10**10, "90G"),
        (10**6, 10**6),
    ],
)
def test_spelling(amount, text):
    assert format_quantity(amount) == text


@given(strategies.integers(0, MAX_QUANTITY) | strategies.integers(0, 10**15).map("{}m".format))
def test_a_quantity_reads_back_as_itself(text):
    amount = parse_quantity(text)
    assert parse_quantity(format_quantity(amount)) == amount


@given(strategies.integers(0, 10**15))
def test_thousandths_are_exact(count):
    assert thousandths(parse_quantity(f"{count}m")) == count


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        (0, 0),
        (1.5, 1.5),
        ("90", 90),
        ("90s", 90),
        ("250ms", 0.25),
        ("15m", 900),
        ("1h 30m", 5400),
        ("2d", 172_800),
    ],
)
def test_duration(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "5x", "1h30", "-5s", True, None, float("nan")])
def test_not_a_duration(text):
    with pytest.raises(ValueError, match="is not a duration"):
        parse_duration(text)


@pytest.mark.parametrize("text", [-1, "4000d", "1e999"])
def test_duration_out_of_range(text):
    with pytest.raises(ValueError, match="between 0 and ten years"):
        parse_duration(text)
