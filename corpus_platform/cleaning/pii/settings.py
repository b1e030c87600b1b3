"""The recipe's `pii` section."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from corpus_platform.core.settings import AnyCase, Settings, Share, as_list, lower_case


class Kind(StrEnum):
    EMAIL = "email"
    PHONE = "phone"
    ID_NUMBER = "id_number"
    CARD = "card"
    IBAN = "iban"
    IP = "ip"
    ADDRESS = "address"
    HANDLE = "handle"
    SECRET = "secret"
    NAME = "name"


# A kind, and where it starts and ends.
Span = tuple[Kind, int, int]


def _action(value: Any) -> Any:
    return "mask" if value is True else "keep" if value is False else lower_case(value)


Action = Annotated[Literal["mask", "drop", "keep"], BeforeValidator(_action)]


class PiiSettings(Settings):
    """Each kind is `mask`, `keep`, or `drop`, which masks it and drops the document."""

    email: Action = "mask"
    """Email addresses, also as `name [at] host`."""
    phone: Action = "mask"
    """Chinese and international phone numbers."""
    id_number: Action = "mask"
    """Resident ID numbers of mainland China and Taiwan, and US social security numbers."""
    card: Action = "mask"
    """Payment card numbers."""
    iban: Action = "mask"
    """International bank account numbers."""
    ip: Action = "mask"
    """Public IPv4 and IPv6 addresses."""
    address: Action = "mask"
    """Chinese and English street addresses."""
    handle: Action = "mask"
    """WeChat and QQ accounts."""
    secret: Action = "mask"
    """Keys, tokens and passwords."""
    name: Action = "mask"
    """People's names. They are found only with `name_models`."""
    name_models: Annotated[list[str], BeforeValidator(as_list)] = []
    """NER models that find names, such as one per language: folders, or names on the hub."""
    chat_logs: Annotated[Literal["flag", "drop"], AnyCase] = "flag"
    """What to do with exported private chats. `flag` only sets the `chat_log` column."""
    max_share: Share = 0.5
    """Drop a document with three finds or more that make up over this share of its characters."""

    def kinds(self, *actions: str) -> list[Kind]:
        return [kind for kind in Kind if getattr(self, kind) in actions]
