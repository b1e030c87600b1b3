"""What a source's licence allows."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from corpus_platform.core.settings import Section, Settings
from corpus_platform.sources.presets import plain_name


@dataclass(frozen=True)
class Terms:
    """None means that the licence's name does not say."""

    commercial: bool | None = None
    needs_attribution: bool | None = None
    share_alike: bool | None = None


# Matched against the whole name, without case, punctuation or filler. The rest is unknown.
_KNOWN = {
    r"(cc0|cczero|publicdomain|(odc)?pddl|unlicense|0bsd|mit0)\d*": Terms(True, False, False),
    r"(ccby|ccattribution|odcby|mit|isc|apache|zlib)\d*|bsd(\dclause)?": Terms(True, True, False),
    r"cdlapermissive\d*|mulanpsl\d*|psf\d*": Terms(True, True, False),
    r"(ccbysa|ccattributionsharealike|odbl|gfdl|cdlasharing|mpl|[al]?gpl)\d*(only|orlater)?": Terms(
        True, True, True
    ),
    r"commoncrawltermsofuse": Terms(True, False, False),
    r"skyworkcommunity": Terms(True, True, False),
}
_FILLER = re.compile(r"\b(the|licen[cs]e|version|international|universal|unported)\b|v(?=\d)")
_NON_COMMERCIAL = re.compile(
    r"\bnc\b|bync|non.?commercial|(research|academic)\W*(use\W*)?only|非商|禁止商用|不[可得]商用"
)


def terms_of(name: str | None) -> Terms:
    name = (name or "").lower().replace("creative commons", "cc").replace("_", "-")
    if _NON_COMMERCIAL.search(name):
        return Terms(False, True if name.startswith("cc") else None)
    plain = plain_name(_FILLER.sub("", name))
    return next((terms for known, terms in _KNOWN.items() if re.fullmatch(known, plain)), Terms())


class Obtained(Settings):
    """How the data came to you."""

    by: str | None = None
    where: str | None = None
    when: str | None = None


class Rights(Settings):
    """The part of a source that a lawyer reads."""

    license: str | None = None
    """An SPDX name such as `CC-BY-4.0`, or your own words."""
    commercial: bool | None = None
    """Whether commercial use is allowed. Default: what a well-known licence says."""
    training_allowed: bool | None = None
    """`false` refuses the source under any `usage`."""
    attribution: Annotated[str, Field(min_length=1)] | None = None
    """The credit to print in the release."""
    obtained: Section[Obtained] = Obtained()

    @property
    def allows_commercial_use(self) -> bool | None:
        stated = terms_of(self.license).commercial
        return stated if self.commercial is None or stated is False else self.commercial

    def refusal(self, usage: str) -> str | None:
        """Why the source may not be used."""
        if self.training_allowed is False:
            return "`training_allowed` is false. Remove the source."
        if usage != "commercial" or self.allows_commercial_use:
            return None
        if terms_of(self.license).commercial is False:
            return (
                f"`usage` is commercial, and {self.license} forbids that. Remove the source, or "
                "name the licence under which you hold it."
            )
        if self.commercial is False:
            return "`usage` is commercial, and the source says `commercial: false`."
        stated = f"the licence `{self.license}`" if self.license else "a source with no `license`"
        return (
            f"`usage` is commercial, and {stated} is not known to allow that. Give a licence "
            "that does, or add `commercial: true` once someone has confirmed it."
        )
