"""Names that a plug-in's signal may not take. A test holds them to the ledger's real columns."""

from corpus_platform.filtering.blocklists import BLOCK_SIGNALS
from corpus_platform.filtering.catalog import SIGNALS
from corpus_platform.filtering.settings import RuleSettings
from corpus_platform.quality.cuts import SCORES
from corpus_platform.sources.records import RECORD_SCHEMA

_BY_STAGE = {
    "raw": "source shard text synthetic",
    "cleaned": "changes looks_like_code cleaned_drop pii_count pii_share pii_kinds chat_log",
    "signals": "language language_shares chinese_script",
    "filtered": "domain drop_stage drop_reason drop_value drop_bound failed_rules "
    "target_language_share perplexity_cut quality_score_cut disputed disputed_by review",
    "curated": "kept split duplicate_of similarity cluster_size cut_bytes benchmark benchmark_item",
    "mix": "tokens uses drawn_tokens phases",
}
LEDGER_COLUMNS = frozenset(
    [*RECORD_SCHEMA.names, *SIGNALS, *SCORES, *BLOCK_SIGNALS.values()]
    + [name for names in _BY_STAGE.values() for name in names.split()]
)
# In `rules`, these keys would not be read as signals.
RESERVED = LEDGER_COLUMNS | set(RuleSettings.model_fields)
