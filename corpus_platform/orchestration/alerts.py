"""Failed checks and failed runs, sent through Apprise once per cause."""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dagster as dg

from corpus_platform.core.hashing import digest_value
from corpus_platform.orchestration import asset_checks, command_line, jobs
from corpus_platform.orchestration.catalog import Catalog
from corpus_platform.orchestration.environment import ALERT_URLS, run_url
from corpus_platform.orchestration.liveness import KILLED

_RETRY_SECONDS = 60
# A recipe is often invalid for a moment while someone edits it.
_RECIPE_GRACE_SECONDS = 60
_MAX_LINES = 20


@dataclass(frozen=True)
class Alert:
    kind: str
    text: str
    causes: frozenset[str]
    """It is sent if one of them is new. A cause that ends and comes back is new."""
    run_id: str | None


def _cause(*facts: Any) -> str:
    return digest_value(facts)[:12]


def _failed_checks(instance: dg.DagsterInstance, catalog: Catalog) -> Iterator[Alert]:
    for record in asset_checks.latest(instance, asset_checks.finding_keys(catalog)).values():
        for found in asset_checks.findings_in(record):
            facts = [found[name] for name in ("check", "source", "rule", "language", "blocking")]
            if not (found["expected"] or found["shards"]):
                # Only its words tell it from another of its kind.
                facts.append(re.sub(r"[\d.,]", "", found["message"]))
            causes = frozenset(_cause(*facts, shard) for shard in found["shards"] or [None])
            kind = "release blocked" if found["blocking"] else "check failed"
            yield Alert(kind, found["message"], causes, record.run_id)


def _failed_runs(instance: dg.DagsterInstance) -> Iterator[Alert]:
    """Those since the last whole build."""
    for run in instance.get_runs(limit=50):
        if run.is_success and run.job_name in (jobs.build.name, command_line.JOB):
            return
        if run.is_failure:
            text = _why_it_failed(instance, run)
            yield Alert("run failed", text, frozenset([_cause(text)]), run.run_id)


def _why_it_failed(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    failed = dg.DagsterEventType.STEP_FAILURE
    for record in instance.get_records_for_run(run.run_id, of_type=failed).records:
        failure = record.event_log_entry.get_dagster_event().step_failure_data
        if failure.user_failure_data and failure.user_failure_data.description:
            return failure.user_failure_data.description
        # An unforeseen error's message might quote a document, so only its kind is sent.
        error = failure.error and (failure.error.cause or failure.error)
        return f"The run stopped on an unexpected {error.cls_name if error else 'error'}."
    return KILLED


def _invalid_recipe(instance: dg.DagsterInstance) -> Iterator[Alert]:
    for record in asset_checks.latest(instance, [asset_checks.RECIPE]).values():
        if time.time() - record.event.timestamp > _RECIPE_GRACE_SECONDS:
            for text in (found["message"] for found in asset_checks.findings_in(record)):
                yield Alert("nothing can be built", text, frozenset([_cause(text)]), None)


def _messages(alerts: list[Alert], sent: set[str]) -> Iterator[tuple[str, str, set[str]]]:
    """A title, a body and its causes: one message for all that is new in a run."""
    by_run, told = defaultdict(list), set(sent)
    for alert in alerts:
        if not alert.causes <= told:
            told |= alert.causes
            by_run[alert.run_id].append(alert)
    for run_id, own in by_run.items():
        lines = [alert.text for alert in own[:_MAX_LINES]]
        if len(own) > _MAX_LINES:
            lines.append(f"And {len(own) - _MAX_LINES:,} more.")
        kinds = ", ".join(sorted({alert.kind for alert in own}))
        body = "\n".join([*lines, run_url(run_id)] if run_id else lines)
        yield f"corpus-platform: {kinds}", body, set().union(*(alert.causes for alert in own))


def _send(url: str, title: str, body: str) -> bool:
    import apprise

    # Apprise spells a plain webhook json:// or jsons://, but people paste the address.
    target = apprise.Apprise()
    if not target.add(url) and not (url.startswith("http") and target.add(f"json{url[4:]}")):
        return False
    kind, plain = apprise.NotifyType.WARNING, apprise.NotifyFormat.TEXT
    return bool(target.notify(title=title, body=body, notify_type=kind, body_format=plain))


def deliver(context: dg.SensorEvaluationContext, catalog: Catalog) -> str:
    """The cursor holds the causes that each URL has had, under a digest: URLs are secrets."""
    if not (urls := os.environ.get(ALERT_URLS, "").split()):
        return f"{ALERT_URLS} is not set, so no alerts are sent."
    instance = context.instance
    alerts = [
        *_failed_checks(instance, catalog),
        *_failed_runs(instance),
        *_invalid_recipe(instance),
    ]
    active = set().union(*(alert.causes for alert in alerts))
    before, states, refused = json.loads(context.cursor or "{}"), {}, []
    for place, url in enumerate((url.rstrip(",") for url in urls), 1):
        state = before.get(_cause(url), {"sent": [], "retry_at": 0})
        sent, retry_at = active.intersection(state["sent"]), state["retry_at"]
        for title, body, causes in _messages(alerts, sent):
            if time.time() >= retry_at and _send(url, title, body):
                sent |= causes
                continue
            retry_at = retry_at if time.time() < retry_at else time.time() + _RETRY_SECONDS
            refused.append(str(place))
            break
        states[_cause(url)] = {"sent": sorted(sent), "retry_at": retry_at}
    context.update_cursor(json.dumps(states))
    if refused:
        return f"URL {' and '.join(refused)} of {ALERT_URLS} took no alert. It is tried again soon."
    return f"Open causes, all sent: {len(active):,}."


def sensor(catalog: Catalog) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=4, default_status=dg.DefaultSensorStatus.RUNNING)
    def alerts(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Sends failed checks and failed runs to CORPUS_ALERT_URLS, once per cause."""
        return dg.SkipReason(deliver(context, catalog))

    return alerts
