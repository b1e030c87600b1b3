"""What is known of the public corpora."""

import functools
import re
from dataclasses import dataclass, field
from typing import Any, Literal

PresetName = Literal[
    "common_crawl", "c4", "pile", "redpajama", "wudao", "skypile", "fineweb", "fineweb2", "dolma"
]
_OTHER_NAMES = {
    "commoncrawl": "common_crawl",
    "cc": "common_crawl",
    "mc4": "c4",
    "thepile": "pile",
    "redpajama1t": "redpajama",
    "wudaocorpora": "wudao",
    "skypile150b": "skypile",
}
_HELD_OUT = ["test", "validation", "valid", "val"]
_CRAWL_TERMS = "The pages keep their own copyright, and Common Crawl's terms of use apply."


@dataclass(frozen=True)
class Preset:
    home: str
    """Where the corpus is published."""
    defaults: dict[str, Any]
    """Keys of a source."""
    terms: str
    """What the licence's name does not say."""
    subset_fields: tuple[str, ...] = ()
    domains: dict[str, str] = field(default_factory=dict)
    """By subset."""
    lists_all_subsets: bool = False
    dated_by_file: bool = False


@functools.lru_cache(1024)
def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def preset_name(name: Any) -> Any:
    return _OTHER_NAMES.get(plain_name(name), plain_name(name)) if isinstance(name, str) else name


def _by_subset(**subsets: str) -> dict[str, str]:
    return {name: domain for domain, names in subsets.items() for name in names.split(", ")}


def _odc_by(credit: str, **defaults: Any) -> dict[str, Any]:
    shared = {"license": "ODC-By-1.0", "level": "filtered", "skip_splits": _HELD_OUT}
    return shared | {"attribution": f"Contains information from {credit}."} | defaults


PRESETS: dict[str, Preset] = {
    "common_crawl": Preset(
        "https://data.commoncrawl.org/crawl-data/CC-MAIN-2024-10/warc.paths.gz",
        {"license": "Common Crawl Terms of Use", "level": "raw", "domain": "web"},
        "The terms license the service and not the pages. They do not bar commercial use, "
        "which is at the user's risk.",
    ),
    "c4": Preset(
        "hf://datasets/allenai/c4/en",
        _odc_by("C4, by Google and the Allen Institute for AI", domain="web"),
        _CRAWL_TERMS,
    ),
    "pile": Preset(
        "hf://datasets/monology/pile-uncopyrighted/train",
        {
            "license": "various",
            "attribution": "The Pile, by EleutherAI.",
            "level": "filtered",
            "skip_splits": _HELD_OUT,
            "skip_subsets": ["Books3"],
        },
        "Each subset has its own terms. Books3 was withdrawn over copyright.",
        ("meta.pile_set_name", "metadata.pile_set_name", "pile_set_name"),
        _by_subset(
            web="Pile-CC, OpenWebText2",
            papers="ArXiv, PhilPapers, NIH ExPorter",
            medical="PubMed Central, PubMed Abstracts",
            books="Books3, BookCorpus2, Gutenberg (PG-19)",
            code="Github",
            law="FreeLaw, USPTO Backgrounds, EuroParl",
            encyclopedia="Wikipedia (en)",
            math="DM Mathematics",
            dialogue="StackExchange, OpenSubtitles, Ubuntu IRC, HackerNews, YoutubeSubtitles, "
            "Enron Emails",
        ),
        lists_all_subsets=True,
    ),
    "redpajama": Preset(
        "https://data.together.xyz/redpajama-data-1T/v1.0.0/urls.txt",
        {
            "license": "various",
            "attribution": "RedPajama-Data-1T, by Together Computer.",
            "level": "filtered",
            "skip_splits": _HELD_OUT,
            "skip_subsets": ["book"],
        },
        "Each subset has its own terms. `book` holds Books3, which was withdrawn over copyright. "
        "The corpus contains C4.",
        ("red_pajama_subset", "meta.source"),
        _by_subset(
            web="common_crawl, c4",
            code="github",
            papers="arxiv",
            books="book",
            encyclopedia="wikipedia",
            dialogue="stackexchange",
        ),
        lists_all_subsets=True,
    ),
    "wudao": Preset(
        "the unpacked archive from BAAI",
        {
            "license": "unknown",
            "attribution": "WuDaoCorpora, by the Beijing Academy of Artificial Intelligence.",
            "level": "filtered",
        },
        "Published accounts of its licence disagree. Ask BAAI before commercial use.",
        ("dataType",),
        _by_subset(
            encyclopedia="百科", news="新闻", law="法律", medical="医学问答", finance="经济"
        ),
    ),
    "skypile": Preset(
        "hf://datasets/Skywork/SkyPile-150B/data",
        {
            "license": "Skywork Community License",
            "attribution": "SkyPile-150B, by Skywork.",
            "level": "filtered",
            "domain": "web",
        },
        "Commercial use must follow both the Skywork Community License and Apache-2.0.",
        dated_by_file=True,
    ),
    "fineweb": Preset(
        "hf://datasets/HuggingFaceFW/fineweb/sample/10BT",
        _odc_by("FineWeb, by Hugging Face", domain="web"),
        _CRAWL_TERMS,
    ),
    "fineweb2": Preset(
        "hf://datasets/HuggingFaceFW/fineweb-2/data/cmn_Hani",
        _odc_by("FineWeb-2, by Hugging Face", domain="web", skip_splits=[*_HELD_OUT, "removed"]),
        _CRAWL_TERMS,
    ),
    "dolma": Preset(
        "the files that hf://datasets/allenai/dolma/urls lists",
        _odc_by("Dolma, by the Allen Institute for AI", exclude=["attributes/*", "*/attributes/*"]),
        "The terms of its original sources still apply.",
        ("source",),
        _by_subset(
            web="common-crawl, c4, falcon-refinedweb",
            code="stack-dedup, starcoder",
            papers="s2, pes2o, arxiv",
            books="gutenberg",
            encyclopedia="wikipedia",
            dialogue="reddit, stackexchange",
        ),
    ),
}
