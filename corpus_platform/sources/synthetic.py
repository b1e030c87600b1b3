"""Documents made from templates, and variants of them written by a model."""

import math
import random
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import orjson
from pydantic import BeforeValidator, Field, model_validator

from corpus_platform.core.files import write_atomically
from corpus_platform.core.hashing import digest_value
from corpus_platform.core.llm import Chat, Endpoint
from corpus_platform.core.settings import Count, Section, Settings, as_list
from corpus_platform.sources.records import LeftOut, Records

MAX_DOCUMENTS = 10_000_000
_SLOT = re.compile(r"\{\{|\}\}|\{([^\W\d]\w*)(?:\.(\w+))?\}")
_PROMPT = (
    "Rewrite the text below in other words and another structure. Keep its language and all of "
    "its facts. Answer with the new text alone.\n\n{text}"
)
_REQUESTS_PER_BATCH = 256


class Variants(Endpoint):
    """A model that rewrites each filled template."""

    prompt: str = _PROMPT
    """`{text}` stands for the filled template. With `{text}` alone, the templates are prompts."""
    per_document: int = Field(1, ge=1, le=100)
    temperature: float = Field(0.9, ge=0, le=2)
    max_tokens: Count = 2048
    keep_originals: bool = True
    """Whether the filled templates are documents too."""

    @model_validator(mode="after")
    def _holds_text(self) -> Variants:
        if "{text}" not in self.prompt:
            raise ValueError("`prompt` must hold {text}")
        return self


class SyntheticSettings(Settings):
    """`true` marks a source's files as synthetic. With templates, the source needs no `path`."""

    templates: Annotated[list[str], BeforeValidator(as_list)] = []
    """Texts with `{slot}` or `{slot.key}` in them. Write `{{` and `}}` for braces."""
    slots: Section[dict[str, Annotated[list[str | dict[str, str]], Field(min_length=1)]]] = {}
    """The values of each slot. A mapping holds values that belong together."""
    count: Annotated[Count, Field(le=MAX_DOCUMENTS)] | None = None
    """How many different fillings to draw. Default: all of them."""
    seed: int = 0
    variants: Variants | None = None

    @model_validator(mode="after")
    def _can_be_filled(self) -> SyntheticSettings:
        if not self.templates and (self.slots or self.variants or self.count):
            raise ValueError("`templates` is required")
        for template in self.templates:
            for name, key in filter(any, _SLOT.findall(template)):
                if name not in self.slots:
                    raise ValueError(f"`slots` has no `{name}`; write {{{{ and }}}} for braces")
                values = self.slots[name]
                if key and not all(isinstance(value, dict) and key in value for value in values):
                    raise ValueError(f"not every value of the slot `{name}` has a `{key}`")
                if not key and not all(isinstance(value, str) for value in values):
                    raise ValueError(f"the slot `{name}` holds mappings; write {{{name}.KEY}}")
        total = sum(map(self.fillings, self.templates))
        if (self.count or 0) > total:
            raise ValueError(f"`count` is {self.count:,}, but the slots give {total:,} fillings")
        if not self.count and total > MAX_DOCUMENTS:
            raise ValueError(f"the slots give over {MAX_DOCUMENTS:,} fillings; set `count`")
        return self

    def fillings(self, template: str) -> int:
        return math.prod(len(self.slots[name]) for name in _slots_in(template))


def _slots_in(template: str) -> list[str]:
    return sorted({name for name, _ in _SLOT.findall(template) if name})


def fill_templates(settings: SyntheticSettings) -> Iterator[dict[str, Any]]:
    """The templates take turns, and a larger `count` keeps the documents of a smaller one."""
    streams = [_fill(settings, number) for number in range(len(settings.templates))]
    wanted = settings.count or MAX_DOCUMENTS
    while streams and wanted:
        for stream in list(streams):
            if wanted and (record := next(stream, None)):
                wanted -= 1
                yield record
            else:
                streams.remove(stream)


def _fill(settings: SyntheticSettings, number: int) -> Iterator[dict[str, Any]]:
    template = settings.templates[number]
    names, total = _slots_in(template), settings.fillings(template)
    draws = random.Random(digest_value([settings.seed, template]))
    # A shuffle that holds only the places it has touched, since the fillings can be trillions.
    moved: dict[int, int] = {}
    for step in range(total):
        place = draws.randrange(step, total)
        filling, moved[place] = moved.get(place, place), moved.get(step, step)
        chosen, rest = {}, filling
        for name in names:
            rest, index = divmod(rest, len(settings.slots[name]))
            chosen[name] = settings.slots[name][index]
        yield {"id": f"{number}-{filling}", "text": _filled(template, chosen), "template": number}


def _filled(template: str, chosen: dict[str, Any]) -> str:
    def value(found: re.Match[str]) -> str:
        name, key = found.groups()
        return str(found[0][0] if not name else chosen[name][key] if key else chosen[name])

    return _SLOT.sub(value, template)


def generate(settings: SyntheticSettings, replies: Path) -> Records:
    """`replies` is the folder that keeps what the model has answered."""
    originals = fill_templates(settings)
    records = (
        _Writer(settings.variants, replies).vary(originals) if settings.variants else originals
    )
    return enumerate(records, 1)


class _Writer:
    def __init__(self, variants: Variants, replies: Path) -> None:
        self._variants, self._replies = variants, replies
        self._chat: Chat | None = None

    def vary(self, originals: Iterator[dict[str, Any]]) -> Iterator[Any]:
        own = self._variants
        pool = ThreadPoolExecutor(own.concurrency)
        try:
            while batch := [r for _, r in zip(range(_REQUESTS_PER_BATCH), originals, strict=False)]:
                asked = [
                    [pool.submit(self._variant, dict(record), n) for n in range(own.per_document)]
                    for record in batch
                ]
                for record, variants in zip(batch, asked, strict=True):
                    yield from [record] if own.keep_originals else []
                    yield from (variant.result() for variant in variants)
        finally:
            pool.shutdown(cancel_futures=True)

    def _variant(self, original: dict[str, Any], number: int) -> dict[str, Any] | LeftOut:
        own = self._variants
        prompt = own.prompt.replace("{text}", original["text"])
        options = {"temperature": own.temperature, "max_tokens": own.max_tokens, "seed": number}
        key = digest_value([own.model, prompt, options])
        path = self._replies / key[:2] / f"{key}.json"
        try:
            reply = orjson.loads(path.read_bytes())
        except FileNotFoundError, orjson.JSONDecodeError:
            # Made late, so that a rebuild from stored replies needs no key.
            self._chat = self._chat or Chat(own)
            answer = self._chat.ask(prompt, system=None, **options)
            text = answer.text.encode(errors="replace").decode().strip()
            reply = {"format": 1, "text": text, "cut_short": answer.cut_short}
            write_atomically(path, orjson.dumps(reply))
        identity = f"{original['id']}/{number}"
        if reply["cut_short"]:
            return LeftOut("cut_short", len(reply["text"].encode()), identity)
        return original | {"id": identity, "text": reply["text"], "model": own.model}
