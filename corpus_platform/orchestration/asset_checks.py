"""The library's findings, and what is stale, as Dagster's asset checks.

None is partitioned: the headline of a partitioned check shows only its last shard.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)

from corpus_platform.orchestration.catalog import PLACES, RELEASE, Asset, Catalog
from corpus_platform.orchestration.partitions import partitions
from corpus_platform.orchestration.recording import by_asset
from corpus_platform.stages.finding import some_of
from corpus_platform.stages.runner import Runner
from corpus_platform.stages.table import STAGES

Findings = list[dict[str, Any]]
# For each check, what failed. It passes if nothing did.
Verdicts = dict[dg.AssetCheckKey, Findings]

RECIPE = dg.AssetCheckKey(RELEASE.key, "recipe_is_valid")
UP_TO_DATE = "up_to_date"
_CORPUS = dg.AssetCheckKey(RELEASE.key, "corpus_checks")
_FILTERED = STAGES[PLACES["filtered"]]
_RATES, _CONTENT = "filter_rates", "duplicates_and_perplexity"
_HOMES = {
    **dict.fromkeys(("source_lost", "filter_rate", "odd_shard"), _RATES),
    **dict.fromkeys(("filter_rate_jump", "language_collapse"), _RATES),
    **dict.fromkeys(("duplicate_rate", "perplexity_drift"), _CONTENT),
}
_DESCRIPTIONS = {
    _RATES: "Rules and languages drop what is expected of the source's "
    "level, of each shard's siblings and of the previous release.",
    _CONTENT: "Duplicate rates and perplexity are near those of the other shards and the previous "
    "release.",
    _CORPUS.name: "Every other check of the build.",
    RECIPE.name: "The recipe and the files that it names can be read.",
    UP_TO_DATE: "Nothing here is stale under the recipe as it stands.",
}


def finding_keys(catalog: Catalog) -> list[dg.AssetCheckKey]:
    hosts = catalog.assets_of(_FILTERED)
    return [*(dg.AssetCheckKey(a.key, name) for a in hosts for name in (_RATES, _CONTENT)), _CORPUS]


def specs(catalog: Catalog) -> list[dg.AssetCheckSpec]:
    keys = [*finding_keys(catalog), RECIPE]
    if not catalog.automatic:
        keys += [dg.AssetCheckKey(asset.key, UP_TO_DATE) for asset in catalog.assets]
    return [
        dg.AssetCheckSpec(key.name, asset=key.asset_key, description=_DESCRIPTIONS[key.name])
        for key in keys
    ]


def of_findings(catalog: Catalog, findings: Findings) -> Verdicts:
    verdicts: Verdicts = {key: [] for key in finding_keys(catalog)}
    for finding in findings:
        host = Asset(_FILTERED, finding["source"]).key
        key = dg.AssetCheckKey(host, _HOMES.get(finding["check"], _CORPUS.name))
        verdicts[key if key in verdicts else _CORPUS].append(finding)
    return verdicts


def of_recipe(error: str | None) -> Verdicts:
    return {RECIPE: [{"check": RECIPE.name, "message": error, "blocking": True}] if error else []}


def of_staleness(catalog: Catalog, runner: Runner) -> Verdicts:
    """Only where rebuilds wait for a person."""
    verdicts: Verdicts = defaultdict(list)
    for stage in () if catalog.automatic else (s for s in STAGES if s.name in runner.outcomes):
        own = by_asset(partitions(runner, stage))
        is_done = all(outcome.is_done for outcome in runner.outcomes[stage.name].values())
        for asset in catalog.assets_of(stage):
            stale = [p.key for p in own[asset] if p.key and not p.is_built]
            findings = verdicts[dg.AssetCheckKey(asset.key, UP_TO_DATE)]
            if stale or not (is_done or asset.source):
                count = f" in {len(stale):,} of {len(own[asset]):,} shards: {some_of(stale, 20)}"
                message = f"Stale, or waiting for what is{count if stale else ''}."
                findings.append({"check": UP_TO_DATE, "message": message, "blocking": False})
    return verdicts


def latest(instance: dg.DagsterInstance, keys: Collection[dg.AssetCheckKey]) -> dict[Any, Any]:
    """Each check's last record that holds a result, by its key."""
    log = instance.event_log_storage
    records = dict(log.get_latest_asset_check_execution_by_key(list(keys)))
    planned = [key for key, record in records.items() if not _has_result(record)]
    return {key: record for key, record in records.items() if _has_result(record)} | {
        key: record
        for key, summary in log.get_asset_check_summary_records(planned).items()
        if (record := summary.last_completed_check_execution_record)
    }


def _has_result(record: Any) -> bool:
    return isinstance(record.evaluation, dg.AssetCheckEvaluation)


def findings_in(record: Any) -> Findings:
    return list(record.evaluation.metadata["findings"].value)


def evaluations(
    instance: dg.DagsterInstance, verdicts: Verdicts
) -> Iterator[dg.AssetCheckEvaluation]:
    """Those that are news. The UI shows a result only if it names the asset's latest event."""
    last = instance.event_log_storage.get_latest_asset_check_execution_by_key(list(verdicts))
    records = instance.get_asset_records(list({key.asset_key for key in verdicts}))
    targets = {
        record.asset_entry.asset_key: AssetCheckEvaluationTargetMaterializationData(
            storage_id=event.storage_id, run_id=event.run_id, timestamp=event.timestamp
        )
        for record in records
        if (event := record.asset_entry.last_materialization_record)
    }
    for key, findings in verdicts.items():
        blocks = any(finding["blocking"] for finding in findings)
        evaluation = dg.AssetCheckEvaluation(
            key.asset_key,
            key.name,
            passed=not findings,
            metadata={"findings": dg.MetadataValue.json(findings)} | _messages(findings),
            target_materialization_data=targets.get(key.asset_key),
            severity=dg.AssetCheckSeverity.ERROR if blocks else dg.AssetCheckSeverity.WARN,
        )
        before = last[key].evaluation if key in last and _has_result(last[key]) else None
        if not before or _gist(before) != _gist(evaluation):
            yield evaluation


def _messages(findings: Findings) -> dict[str, Any]:
    """As text, since a description is read as Markdown and these hold users' file names."""
    return {f"{n}. {found['check']}": found["message"] for n, found in enumerate(findings[:20], 1)}


def _gist(evaluation: Any) -> Any:
    findings = evaluation.metadata["findings"].value
    told = [(finding["message"], finding["blocking"]) for finding in findings]
    return told, evaluation.target_materialization_data
