"""From a blend and a budget to the amount that each group must supply."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from corpus_platform.core.compiled import F64, I64
from corpus_platform.core.errors import RecipeError, suggest
from corpus_platform.core.formatting import short_count
from corpus_platform.mixing.fitting import Demand, Programme, apportion, fit
from corpus_platform.mixing.pool import Groups, Pool
from corpus_platform.mixing.presets import resolve
from corpus_platform.mixing.settings import REST, Axis, Blend, EpochsByName, MixSettings

_WEIGHT_KEYS: dict[Axis, str] = {"domain": "weights", "language": "languages", "source": "sources"}
_MAX_LISTED = 8


@dataclass(frozen=True)
class Order:
    """A blend, applied to a pool."""

    blend: Blend
    groups: Groups
    demands: list[Demand]
    natural: F64
    """Each group's weight before the demands; 0 for one that is left out."""
    caps: F64
    epochs: F64
    """NaN where the recipe gives none."""
    place: str

    @classmethod
    def of(cls, pool: Pool, blend: Blend, settings: MixSettings, place: str = "mix") -> Order:
        blend = resolve(blend, pool.labels["domain"].names)
        by_source = bool(settings.caps.sources or settings.epochs.sources)
        groups = Groups.of(pool, blend, by_source=by_source)
        demands = _demands(groups, blend, settings.max_synthetic, place)
        natural = _tempered(groups, blend)
        for demand in demands:
            natural[demand.groups] *= demand.share > 0
        if not natural.any():
            raise RecipeError(f"{place}: its shares of 0 together leave out every document.")
        by_domain, by_name = _per_group(pool, groups, settings.caps, "caps")
        caps = np.nan_to_num(np.fmin(by_domain, by_name), nan=settings.max_epochs)
        by_domain, by_name = _per_group(pool, groups, settings.epochs, "epochs")
        epochs = np.where(np.isnan(by_name), by_domain, by_name)
        for index in np.flatnonzero(epochs > caps).tolist():
            raise RecipeError(
                f"mix.epochs asks for {epochs[index]:g} passes over {groups.describe(index)}, and "
                f"its cap is {caps[index]:g}. Raise mix.max_epochs, or its entry in mix.caps."
            )
        demands = [demand for demand in demands if demand.share]
        return cls(blend, groups, demands, natural, caps, epochs, place)

    def shares(self) -> F64:
        """What each group would get if no cap applied."""
        wanted = self.natural * np.nan_to_num(self.epochs, nan=1)
        return fit(wanted, 0 * wanted, np.sign(wanted), self.demands, 1)[0]

    def allocate(self, budget: int | None, drawn: I64, *, complete_epochs: bool = True) -> I64:
        """Amounts that sum to the budget. `drawn` is what other phases took from each group."""
        available, is_fixed = self.groups.available, ~np.isnan(self.epochs)
        passes = np.where(is_fixed, self.epochs, self.caps) * (self.natural > 0)
        high = (np.floor(available * passes + 1e-6) - drawn).clip(0)
        low = high * (is_fixed & complete_epochs)
        once = np.where(is_fixed, high, np.minimum(available, high))
        reweighs = self.blend.temperature or any(d.kind != "at most" for d in self.demands)
        if not budget and not reweighs:
            low, high = np.where(self.groups.is_synthetic, low, once), once
        total = budget or int(once.sum())
        amounts, is_met = fit(self.natural, low, high, self.demands, max(total, 1))
        if not is_met:
            programme = Programme(low, high, self.demands)
            total = self._possible_total(programme, total, high, drawn, is_ordered=bool(budget))
            amounts, is_met = fit(self.natural, low, high, self.demands, total)
            amounts = amounts if is_met else programme.nearest(amounts, total)
        return apportion(amounts, total, high.astype(np.int64))

    def _possible_total(
        self, programme: Programme, total: int, high: F64, drawn: I64, *, is_ordered: bool
    ) -> int:
        largest, smallest = (programme.extreme(largest=end) for end in (True, False))
        if not largest or not smallest or largest[0] < 1 - 1e-6:
            raise RecipeError(self._contradiction(high))
        most, least = int(largest[0] * (1 + 1e-12) + 1e-6), round(smallest[0])
        if is_ordered and total > most:
            lines = self._shortfalls(total, high, drawn, largest[1])
            key = "mix.tokens" if self.place == "mix" else f"the tokens of {self.place}"
            raise RecipeError(
                "".join(f"{self.place}: {line}.\n" for line in lines[:_MAX_LISTED])
                + f"Lower {key} to {most:,}, change the weights, or raise mix.max_epochs."
            )
        if is_ordered and total < least:
            raise RecipeError(
                f"{self.place}: mix.epochs needs a budget of at least {least:,} tokens, and it is "
                f"{total:,}. Raise mix.tokens, or lower the epochs."
            )
        return min(max(total, least), most)

    def _shortfalls(self, total: int, high: F64, drawn: I64, exhausted: I64) -> list[str]:
        def supply(own: Any) -> str:
            caps = np.unique(np.where(np.isnan(self.epochs), self.caps, self.epochs)[own])
            times = f"max_epochs {caps[0]:g}" if len(caps) == 1 else "their caps"
            taken = (
                f", less {short_count(drawn[own].sum())} in other phases," * drawn[own].any().item()
            )
            size, room = self.groups.available[own].sum(), high[own].sum()
            return f"{short_count(size)} x {times}{taken} gives {short_count(room)}"

        alone = [
            f"`{demand.key.rpartition('.')[2]}` needs {short_count(total * demand.share)} tokens; "
            + supply(demand.groups)
            for demand in self.demands
            if demand.kind != "at most" and total * demand.share > high[demand.groups].sum()
        ]
        if alone:
            return alone
        if total > high.sum():
            return [f"the budget needs {short_count(total)} tokens; {supply(self.natural > 0)}"]
        return [
            f"{self._listed()} cannot hold together over {short_count(total)} tokens",
            *(
                f"{self.groups.describe(index)} runs out; {supply([index])}"
                for index in sorted(exhausted, key=lambda index: -high[index])
            ),
        ]

    def _listed(self) -> str:
        return ", ".join(
            f"{d.key} ({'' if d.kind == 'exactly' else d.kind + ' '}{d.share:.1%})"
            for d in self.demands
        )

    def _contradiction(self, high: F64) -> str:
        if self.groups.is_synthetic[self.natural > 0].all() and high.any():
            return f"{self.place}: all its sources are synthetic. Set mix.max_synthetic to 1."
        for demand in self.demands:
            if demand.kind != "at most" and not high[demand.groups].any():
                return (
                    f"{demand.key}: no document is left that could supply its {demand.share:.1%}."
                )
        fixed = ", with mix.epochs" if np.isfinite(self.epochs).any() else ""
        supplies = ", ".join(
            f"{self.groups.describe(index)} {short_count(high[index])}"
            for index in (-high).argsort(kind="stable")[:_MAX_LISTED]
        )
        return (
            f"{self.place}: at no budget can these hold together: {self._listed()}{fixed}.\n"
            f"The largest supplies are {supplies}."
        )


def _demands(groups: Groups, blend: Blend, max_synthetic: float, place: str) -> list[Demand]:
    demands = [
        demand
        for axis, key in _WEIGHT_KEYS.items()
        if (weights := getattr(blend, key))
        for demand in _weight_demands(groups.names[axis], weights, axis, f"{place}.{key}")
    ]
    if long := blend.long_documents:
        demands.append(Demand(f"{place}.long_documents", groups.is_long, long.share, "at least"))
    if groups.is_synthetic.any() and max_synthetic < 1:
        demands.append(Demand("mix.max_synthetic", groups.is_synthetic, max_synthetic, "at most"))
    return demands


def _weight_demands(names: Any, weights: dict[str, float], axis: Axis, key: str) -> list[Demand]:
    known = sorted(set(names.tolist()))
    for name, weight in weights.items():
        if weight and name not in (*known, REST):
            raise RecipeError(
                f"{key}.{name}: no kept document is in this {axis}. {suggest(name, known)}"
            )
    missing = [name for name in known if name not in weights or name == REST]
    if missing and REST not in weights:
        raise RecipeError(
            f"{key} has no weight for {', '.join(f'`{name}`' for name in missing)}, where "
            f"documents were kept. Give one, or 0 to leave them out; `{REST}` stands for all "
            "that are unnamed."
        )
    if weights.get(REST) and not missing:
        raise RecipeError(f"{key}.{REST}: every {axis} is named, so none is left for it.")
    if not (total := sum(weights.values())):
        raise RecipeError(f"{key} are all 0.")
    return [
        Demand(f"{key}.{name}", np.isin(names, missing if name == REST else name), weight / total)
        for name, weight in weights.items()
    ]


def _tempered(groups: Groups, blend: Blend) -> F64:
    sizes = groups.available.astype(np.float64)
    if not blend.temperature:
        return sizes
    labels = np.column_stack([groups.names[axis] for axis in blend.temperature_by])
    classes = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    return sizes * np.bincount(classes, sizes)[classes] ** -blend.temperature


def _per_group(pool: Pool, groups: Groups, given: EpochsByName, key: str) -> tuple[F64, F64]:
    """Each group's number by domain and by source; NaN where there is none."""

    def look_up(axis: Axis, values: dict[str, float]) -> F64:
        known = pool.labels[axis].names
        for name in values:
            if name not in known:
                raise RecipeError(
                    f"mix.{key}.{axis}s.{name}: no kept document is in this {axis}. "
                    + suggest(name, known)
                )
        names = groups.names.get(axis, [""] * len(groups.members))
        return np.array([values.get(name, np.nan) for name in names])

    return look_up("domain", given.domains), look_up("source", given.sources)
