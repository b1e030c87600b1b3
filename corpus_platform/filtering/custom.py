"""Running a user's signal, and holding it to its contract."""

import pyarrow as pa

from corpus_platform.core.errors import RecipeError
from corpus_platform.core.plugins import Plugin, Signal

_PROBE = {"text": ["A short text. 一段短文。"], "url": ["https://example.com/"], "language": ["en"]}


def custom_columns(plugin: Plugin) -> list[str]:
    return list(measure_custom(plugin, plugin.create(Signal), pa.record_batch(_PROBE)))


def measure_custom(plugin: Plugin, signal: Signal, batch: pa.RecordBatch) -> dict[str, pa.Array]:
    try:
        columns = {name: pa.array(values) for name, values in signal.measure(batch).items()}
    except Exception as error:
        raise RecipeError(f"Plug-in {plugin.reference} failed: {error!r}") from error
    for name, values in columns.items():
        if len(values) != len(batch):
            raise RecipeError(
                f"Plug-in {plugin.reference} gave {len(values)} values of `{name}` "
                f"for {len(batch)} documents."
            )
        # One type for all batches, whatever Arrow inferred from this one.
        try:
            columns[name] = values.cast(pa.float64(), safe=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise RecipeError(
                f"Plug-in {plugin.reference} must give numbers or booleans; "
                f"`{name}` is {values.type}."
            ) from error
    return columns
