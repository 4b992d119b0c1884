import numpy as np
import pytest

from qe_spark.errors import InputError
from qe_spark.reports.rates import RateCard, read_rate_card


def test_a_match_is_rounded_down_to_its_band():
    card = RateCard()
    hter = np.float32([0, 0.001, 0.05, 0.051, 0.15, 0.25, 0.5, 0.501, 1])
    assert [card.band_names()[band] for band in card.band_of(hter)] == [
        "100%", "95-99%", "95-99%", "85-94%", "85-94%", "75-84%", "50-74%", "0-49%", "0-49%",
    ]  # fmt: skip


@pytest.mark.parametrize(
    "content",
    [
        b"word_rate: 0.1\ncurrency: NOK\nrepetitions: 10%\nbands:\n  70: 0.6\n  90: 30 %\n",
        b'\xef\xbb\xbf{"word_rate": 0.1, "currency": "NOK",\r\n'
        b'"repetitions": 0.1, "bands": {"90": 0.3, "70": 0.6}}',
    ],
)
def test_a_card_in_any_order_pays_in_full_below_its_bands(content, tmp_path):
    (file := tmp_path / "rates").write_bytes(content)
    card = read_rate_card(str(file))
    assert (card.word_rate, card.currency, card.repetitions) == (0.1, "NOK", 0.1)
    assert list(card.bands.items()) == [(90, 0.3), (70, 0.6), (0, 1.0)]
    assert card.band_names() == ["90-100%", "70-89%", "0-69%"]
    assert read_rate_card(str(file), word_rate=0.2).word_rate == 0.2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("word_rate: 0,12", r":1: word_rate: .*valid number"),
        ("currency: EUR\nrate: 1", r":2: rate: a rate card has only word_rate"),
        ("bands:\n  95: 0.3\n  75: 60", r":3: bands 75: write a share"),
        ("bands:\n  95: 0.3\n  95: 0.4", r":3: bands 95 is set twice"),
        ("bands:\n  101: 0.3", r":2: bands 101: "),
        ("repetitions: nan", r":1: repetitions: write a share"),
        ("repetitions: some", r":1: repetitions: write a share"),
        ("bands: [", r"not valid YAML"),
        ("", r":1: a rate card is written as"),
    ],
)
def test_a_slip_is_named_with_its_line(content, message, tmp_path):
    (file := tmp_path / "rates.yaml").write_text(content)
    with pytest.raises(InputError, match=message):
        read_rate_card(str(file))
