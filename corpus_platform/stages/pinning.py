"""Keeping trained things as they are until their settings change or the user retrains."""

from typing import Any

from corpus_platform.core.errors import RecipeError
from corpus_platform.core.hashing import digest_value
from corpus_platform.recipe.lock import Pin, add_pins
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.task import Pinned


def slot_of(part: str, settings: Any) -> tuple[str, str]:
    return part, digest_value(settings)[:16]


def is_pinned(graph: Graph, part: str, settings: Any) -> bool:
    return slot_of(part, settings)[1] in graph.lock.pins.get(part, {})


def pinned(
    graph: Graph, stage: str, part: str, settings: Any, training: Rounds, corpus: tuple[int, int]
) -> Rounds:
    """Yield `training`, whose last task is `part`, unless the lock names a result that is stored.

    `settings` is the JSON that the pin is kept under; `corpus` is today's documents and bytes.
    """
    slot = slot_of(part, settings)
    pin = None if graph.retrain else graph.lock.pins.get(part, {}).get(slot[1])
    if pin:
        graph.pins[slot] = pin
        key = graph.store.note(f"pins/{pin.digest}")
        receipt = key and graph.store.receipt(stage, key)
        if receipt and receipt.digest == pin.digest:
            yield [Pinned(part, receipt)]
            return
    yield from training
    receipt = graph.receipt(stage, part)
    if pin and receipt.digest != pin.digest:
        raise RecipeError(
            f"{graph.lock_path} pins a {part} that this store lacks, and training on today's "
            "corpus gives another one.\nUse the store that built it (--store), or accept a new "
            f"{part} with `corpus retrain`; models trained with the old one will not match it."
        )
    graph.pins[slot] = pin or Pin(digest=receipt.digest, documents=corpus[0], bytes=corpus[1])
    if graph.store.note(f"pins/{receipt.digest}") != receipt.key:
        graph.store.write_note(f"pins/{receipt.digest}", receipt.key)


def save_pins(graph: Graph) -> None:
    """After a full build, so that a failed attempt pins nothing."""
    new = {
        (name, settings): pin
        for (name, settings), pin in graph.pins.items()
        if graph.lock.pins.get(name, {}).get(settings) != pin
    }
    if new and not graph.smoke:
        add_pins(graph.lock_path, new)
