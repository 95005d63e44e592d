import pytest

from pagesweep.core.units import show_number
from pagesweep.report.wording import labels


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (12345.6, "12,346"),
        (12.345, "12.3"),
        (0.00012345, "0.000123"),
        (9.996, "10.0"),
        (-1.5, "-1.50"),
        (0, "0"),
        (None, "n/a"),
        (float("nan"), "n/a"),
    ],
)
def test_numbers_keep_three_digits_without_an_exponent(value, text):
    assert show_number(value) == text


def test_quantities_carry_their_unit():
    assert labels.quantity(8192, "wal_bytes_per_tx") == "8 kB"
    assert labels.quantity(1.5 * 2**30, "table_bytes") == "1.50 GB"
    assert labels.quantity(1234.4, "tps") == "1,234 tps"
    assert labels.quantity(0.99876, "cache_hit_ratio") == "99.88%"


def test_ratios_read_as_shares_and_as_changes():
    assert [labels.percent(r) for r in (0.985, 2.5)] == ["98.5%", "250%"]
    assert [labels.change(r) for r in (1.123, 0.996, 0.9999)] == ["+12.3%", "-0.4%", "0.0%"]
