"""Read numbers that are written with a unit, such as $5, 24.9% or 55.6 kg."""

import re
from collections import Counter

import pyarrow as pa

from .numerals import ANY_NUMBER, DistinctValues

CURRENCIES = (
    "USD EUR GBP JPY CHF CAD AUD NZD CNY RMB INR BRL MXN SEK NOK DKK PLN CZK HUF RUB TRY ZAR KRW SGD HKD "
    "AED SAR ILS THB IDR MYR PHP VND NGN KES EGP ARS CLP COP $ € £ ¥ ₹ ₩ ₽ ₺ US$ R$ A$ C$ Rs Rs. kr zł"
)
UNITS = (
    "% ‰ ° °C °F kg g mg µg t lb lbs oz km m cm mm µm mi ft in m² m2 m³ sqft l L ml mL dL s sec ms min mins "
    "h hr hrs km/h m/s mph kmpl mpg kW kWh MW Hz kHz MHz GHz KB kB MB GB TB Mbps bpm mmHg mg/dL mmol/L kcal "
    "cc CC hp bhp rpm psi ppm dB day days week weeks mo month months yr yrs year years"
)
KNOWN = {
    *(f"{currency} {{}}" for currency in CURRENCIES.split()),
    *(f"{{}} {unit}" for unit in f"{CURRENCIES} {UNITS}".split()),
}
SAMPLE = 200  # distinct values that are examined for a unit

_UNIT = r"[^\s\d()+\-\u2212.,][^\s()]{0,7}?"
_AMOUNT = re.compile(
    rf"(?P<sign>[-(\u2212]?)(?:(?P<before>{_UNIT})\s?)??(?P<number>{ANY_NUMBER})(?:\s?(?P<after>{_UNIT}))?(?P<end>\)?)"
)


def _split(cell: str) -> tuple[str, str] | None:
    """Split a cell into its unit and its number. Brackets make the number negative, as in accounts.

    >>> _split("-$1,200"), _split("55.6kg")
    (('$ {}', '-1,200'), ('{} kg', '55.6'))
    """
    found = _AMOUNT.fullmatch(cell) if len(cell) < 64 else None
    if not found or (found["sign"] == "(") != bool(found["end"]):
        return None
    unit = f"{found['before'] or ''} {{}} {found['after'] or ''}".strip()
    return unit, "-" * bool(found["sign"]) + found["number"]


def unit_of(distinct: DistinctValues, any_unit: bool) -> str | None:
    """The unit that nearly all values have, if it is a known one or if `any_unit` is set; else None."""
    sample = distinct.values.filter(~distinct.missing)[:SAMPLE].to_pylist()
    counts = Counter(found[0] for cell in sample if cell != "0" and (found := _split(cell)))
    for unit, count in counts.most_common(1):
        if unit != "{}" and count >= 0.9 * (len(sample) - ("0" in sample)) and (any_unit or unit in KNOWN):
            return unit
    return None


def without_unit(distinct: DistinctValues, unit: str) -> DistinctValues:
    """Remove this unit from the values. Any other unit stays, so that the cell fails as a number."""
    cells = distinct.values.to_pylist()
    numbers = [found[1] if (found := _split(cell)) and found[0] == unit else cell for cell in cells]
    return DistinctValues(pa.array(numbers, distinct.values.type), distinct.positions)
