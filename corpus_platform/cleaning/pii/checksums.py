"""Whether a number is one that its issuer could have given out."""

import re

_DOUBLED = str.maketrans("0123456789", "0246813579")
# Visa, Mastercard, Mir, American Express, Diners, JCB, Maestro, Discover, UnionPay and RuPay.
_ISSUED = re.compile(
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]|2[2-7]|8[12])\d{14}|3[47]\d{13}|3[0689]\d{12,17}"
    r"|35\d{14,17}|(?:5018|5020|5038|5893|6304|6759|676[1-3])\d{9,15}|6\d{15,18}"
)
_PROVINCE = re.compile(r"1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3]")
_TAIWAN_LETTERS = "ABCDEFGHJKLMNPQRSTUVXYWZIO"


def passes_luhn(digits: str) -> bool:
    return sum(map(int, digits[::-2] + digits[-2::-2].translate(_DOUBLED))) % 10 == 0


def has_card_issuer(digits: str) -> bool:
    return bool(_ISSUED.fullmatch(digits))


def is_resident_id(number: str) -> bool:
    """GB 11643: a province, and ISO 7064's MOD 11-2."""
    values = (10 if char in "Xx" else int(char) for char in reversed(number))
    return bool(_PROVINCE.match(number)) and sum(v << n for n, v in enumerate(values)) % 11 == 1


def is_taiwan_id(number: str) -> bool:
    digits = f"{_TAIWAN_LETTERS.index(number[0]) + 10}{number[1:]}"
    weights = (1, 9, 8, 7, 6, 5, 4, 3, 2, 1, 1)
    return sum(int(d) * w for d, w in zip(digits, weights, strict=True)) % 10 == 0


def is_iban(number: str) -> bool:
    moved = number[4:] + number[:4]
    return len(number) >= 15 and int("".join(str(int(char, 36)) for char in moved)) % 97 == 1
