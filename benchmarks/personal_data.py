"""Personal data: recall on labelled sentences, finds per folder, and the speed of masking."""

import re
import time
from collections import Counter, defaultdict

import pyarrow as pa
from common import arguments, read_folder, read_records, report

from corpus_platform.cleaning.pii.checksums import has_card_issuer
from corpus_platform.cleaning.pii.finder import Finder
from corpus_platform.cleaning.pii.masking import mask_documents
from corpus_platform.cleaning.pii.names import NameModel
from corpus_platform.cleaning.pii.settings import PiiSettings
from corpus_platform.core.arrays import TEXT, text_batches, text_buffers

_FULL_WIDTH = {ord(digit): ord(digit) + 0xFEE0 for digit in "0123456789"}


def groups(label, value):
    yield label
    digits = re.sub(r"\D", "", value.partition("x")[0])
    if label == "PHONE_NUMBER" and len(digits) >= 10:
        yield "PHONE_NUMBER, 10 digits or more"
    if label == "CREDIT_CARD" and len(digits) >= 13 and has_card_issuer(digits):
        yield "CREDIT_CARD, current issuer"


def recall(records, find, rewrite=str):
    """A span counts as found if none of its letters and digits is left."""
    tried, found, stray = Counter(), Counter(), 0
    for record in records:
        text, spans = record["text"], []
        for span in sorted(record["spans"], key=lambda span: -span["start"]):
            value = text[span["start"] : span["end"]]
            new = rewrite(value)
            text = text[: span["start"]] + new + text[span["end"] :]
            spans = [(a + len(new) - len(value), *rest) for a, *rest in spans]
            spans.append((span["start"], new, value, span["type"]))
        finds = find(pa.array([text], TEXT)).finds
        masked = {at for each in finds for at in range(each.start, each.end)}
        labelled = set()
        for start, new, value, label in spans:
            places = [len(text[:at].encode()) for at in range(start, start + len(new))]
            labelled.update(places)
            wanted = {
                at for at, c in zip(places, new, strict=True) if c.isalnum() and c not in "是的"
            }
            for group in groups(label, value):
                tried[group] += 1
                found[group] += wanted <= masked
        stray += sum(labelled.isdisjoint(range(each.start, each.end)) for each in finds)
    return {name: f"{found[name]}/{tried[name]}" for name in sorted(tried)} | {"stray": stray}


def show(name, batch, find):
    data = text_buffers(batch)[0].tobytes()
    for start, end, _, kind in find(batch).finds:
        parts = data[max(start - 40, 0) : start], data[start:end], data[end : end + 20]
        print(name, kind, repr("{}«{}»{}".format(*(p.decode(errors="ignore") for p in parts))))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--show", nargs="+", metavar="FOLDER", help="print the finds of these")
    parser.add_argument("--name-model", help="also measure the recall of this NER model")
    options = parser.parse_args()
    find, settings = Finder(), PiiSettings()
    labelled = read_records(options.data / "labels/pii/en_presidio.jsonl.zst")
    if options.name_model:
        return report(
            **recall(
                labelled, Finder(name_models=[NameModel.find(options.name_model, options.data)])
            )
        )
    seconds, sizes, counts = Counter(), Counter(), defaultdict(Counter)
    mask_documents(pa.array(["Load the patterns: 13812345678."], TEXT), settings, find)
    for folder in sorted((options.data / "corpus").iterdir()):
        if options.show and folder.name not in options.show:
            continue
        for batch in text_batches(pa.array([r["text"] for r in read_folder(folder)], TEXT)):
            if options.show:
                show(folder.name, batch, find)
            started = time.process_time()
            masked = mask_documents(batch, settings, find)
            for part in ("all", folder.name.split("_")[0]):
                seconds[part] += time.process_time() - started
                sizes[part] += batch.nbytes / 1e6
            counts[folder.name] += masked.counts
    if options.show:
        return None
    return report(
        recall=recall(labelled, find),
        recall_beside_han=recall(labelled, find, "是{}的".format),
        recall_in_full_width=recall(labelled, find, lambda value: value.translate(_FULL_WIDTH)),
        finds={name: " ".join(f"{k}={n}" for k, n in own.items()) for name, own in counts.items()},
        mb_per_cpu_s={part: round(sizes[part] / seconds[part]) for part in sizes},
    )


if __name__ == "__main__":
    main()
