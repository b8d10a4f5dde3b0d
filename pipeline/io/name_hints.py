"""What a column's name suggests. A name is only a hint: its callers weigh it against the values."""

import re
from typing import Any

# Someone who may have several rows, which must stay on one side of a split.
_SUBJECTS = (
    "user|cust|customer|client|patient|member|account|acct|person|subject|participant|employee|emp|student"
    "|passenger|household|subscriber|borrower|applicant|visitor|player|driver|device|session|policy"
    "|individual|respondent"
)
_RECORDS = (
    "order|product|item|transaction|txn|ticket|invoice|case|claim|loan|booking|record|serial|card|row|ref"
)
# Things that are numbered, and cannot be measured.
_THINGS = (
    "agent|agency|company|firm|merchant|store|shop|branch|vendor|supplier|seller|dealer|carrier|hospital"
    "|school|region|district|county|state|country|city|industry|sector|occupation|department|dept|category"
)
_CODES = "zip|zipcode|postcode|postalcode|plz|fips|mcc|naics|sic|nace|isco|drg|cpt|sku"
_NUMBER = "no|nr|nbr|num|number|key"

_GROUP = re.compile(rf"(^|_)({_SUBJECTS})_?(id|uuid|{_NUMBER})$|^group(_id)?$")
_OWNER = re.compile(rf"^(id|{_SUBJECTS})$")
_IDENTIFIER = re.compile(
    r"(^|_)(id|uuid|guid)$|^id_|^(key|index|row|case|serial)$"
    rf"|(^|_)({_SUBJECTS}|{_RECORDS})_?(id|{_NUMBER})$"
)
_JOINED_ID = re.compile(r"[a-z]{3}id$")
_WORD_IN_ID = re.compile(
    r"(aid|acid|valid|lipid|fluid|liquid|solid|humid|grid|hybrid|rapid|oid|bid|vid|mid)$"
)
_NUMBERING = re.compile(rf"_({_NUMBER})(_|$)")
_DIALLED = re.compile(r"(^|_)((tele|cell)?phone|tel|mobile|fax|msisdn|ssn|imei|isbn|ean|upc|barcode)_?\d?$")
_CODE = re.compile(rf"(^|_)({_CODES}|(?<!of_)code)_?\d?$")
_THING = re.compile(rf"^({_THINGS})$")
_WHEN = re.compile(r"timestamp|(^|_)(date|datetime|time|ts|dt|dob|epoch|unix|created|updated)(_|$)|_(at|on)$")
_OTHER_TIME = re.compile(r"birth|expir|matur|(^|_)(dob|born|due|exp|until|built|founded)(_|$)")


def words_of(name: Any) -> str:
    """Split a column's name into lower-case words, joined by underscores. A position has no words.

    >>> words_of("CustomerID"), words_of("Row No."), words_of(3)
    ('customer_id', 'row_no', '')
    """
    if not isinstance(name, str):
        return ""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def says_id(words: str) -> bool:
    """Whether a name leaves no doubt of an identifier, as `id`, `store_id` and `invoice_no` do."""
    return bool(_IDENTIFIER.search(words))


def says_label(words: str) -> bool:
    """Whether a name is like `id`, `loan_id` or `patient`, whose cells are never amounts to be corrected."""
    return words.endswith("_id") or says_owner(words)


def ends_in_id(words: str) -> bool:
    """Whether a name is like `movieid`. It may also be an ordinary word, such as `pyramid`."""
    return bool(_JOINED_ID.search(words) and not _WORD_IN_ID.search(words))


def says_numbering(words: str) -> bool:
    """Whether a name is like `cc_num` or `phone`, which are identifiers if their numbers are long."""
    return bool(_NUMBERING.search(words) or _DIALLED.search(words))


def says_code(words: str) -> bool:
    """Whether a name is that of a code, as `zip` and `reason_code` are."""
    return bool(_CODE.search(words))


def says_thing(words: str) -> bool:
    """Whether a name is like `agent` or `customer`, whose numbers are labels."""
    return bool(_THING.search(words) or _OWNER.search(words))


def says_group(words: str) -> bool:
    """Whether a name is that of someone's identifier, as `customer_id` is."""
    return bool(_GROUP.search(words))


def says_owner(words: str) -> bool:
    """Whether rows that share a value under this name are about one subject, as under `id` or `patient`."""
    return bool(_OWNER.search(words) or _GROUP.search(words))


def says_time(words: str) -> bool:
    """Whether a name is that of a time, as `ts` and `created_at` are."""
    return bool(_WHEN.search(words))


def says_other_time(words: str) -> bool:
    """Whether a name is that of a date on which no row happens, such as a birthday or an expiry date."""
    return bool(_OTHER_TIME.search(words))
