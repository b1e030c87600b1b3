"""Runs in this process, against a real instance."""

import json
import subprocess
import sys

import pytest

import corpus_platform
from corpus_platform.stages.table import STAGES, Scope
from corpus_platform_tests.filtering.measuring import MARKS_PLUGIN
from corpus_platform_tests.orchestration.serving import webhook
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import SMALL_TOKENIZER, ran

pytestmark = pytest.mark.dagster

JUNK = [f"Write to a{n}@gmail.com now" for n in range(40)]


class Dagster:
    def __init__(self, instance):
        self.instance, self.cursors = instance, {}

    @property
    def definitions(self):
        from corpus_platform.orchestration.definitions import defs

        return defs()

    def run(self, job="build", **options):
        found = self.definitions.resolve_job_def(job)
        return found.execute_in_process(instance=self.instance, raise_on_error=False, **options)

    def backfill(self, assets, first, last):
        import dagster as dg

        prefix = "dagster/asset_partition_range"
        return self.run(
            "__ASSET_JOB",
            asset_selection=[dg.AssetKey(name.split("/")) for name in assets],
            tags={f"{prefix}_start": first, f"{prefix}_end": last},
        )

    def tick(self, name="rebuild"):
        import dagster as dg

        definitions = self.definitions
        with dg.build_sensor_context(
            self.instance, self.cursors.get(name), definitions=definitions
        ) as context:
            result = definitions.resolve_sensor_def(name).evaluate_tick(context)
        self.cursors[name] = result.cursor
        for event in result.asset_events:
            self.instance.report_runless_asset_event(event)
        return result

    def follow(self):
        """Runs what the sensor asks for, and returns the job's name."""
        for request in self.tick().run_requests:
            self.run(request.job_name, tags=request.tags)
            return request.job_name
        return None

    def passes(self, asset, name):
        import dagster as dg

        key = dg.AssetCheckKey(dg.AssetKey(asset.split("/")), name)
        return self.instance.get_latest_asset_check_evaluation_record(key).evaluation.passed


def reported(result):
    events = (e.materialization for e in result.get_asset_materialization_events())
    return {
        (event.asset_key.to_user_string(), event.partition): {
            name: entry.value for name, entry in event.metadata.items()
        }
        for event in events
    }


@pytest.fixture
def dagster(workspace, monkeypatch):
    import dagster as dg

    from corpus_platform.orchestration import rebuilding

    for n, name in enumerate("abc"):
        workspace.write(f"data/{name}.jsonl", [*bilingual(28, 30 * n), "Too short.", "Hi."])
    workspace.configure()
    home = workspace.write("home/dagster.yaml", "telemetry: {enabled: false}").parent
    monkeypatch.setenv("CORPUS_RECIPE", str(workspace.recipe))
    monkeypatch.setenv("CORPUS_WORKERS", "1")
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    monkeypatch.setattr(rebuilding, "_SETTLE_SECONDS", 0)
    with dg.DagsterInstance.get() as instance:
        yield Dagster(instance)


def test_every_stage_is_an_asset_and_a_source_shows_its_licence(dagster, workspace):
    origin = "https://me:hunter2@127.0.0.1/a.jsonl?signature=abc"
    workspace.configure(sources={"a-b": {"path": "data", "license": "MIT"}, "a_b": origin})
    specs = {s.key.to_user_string(): s for s in dagster.definitions.resolve_all_asset_specs()}
    for stage in STAGES:
        spec = specs[f"a-b/{stage.name}" if stage.scope is Scope.SOURCE_SHARD else stage.name]
        assert spec.description == stage.description
        assert (spec.partitions_def is None) == (stage.scope is Scope.CORPUS)
    assert specs["a-b/raw"].metadata["licence"] == "MIT"
    assert specs["a_b/raw"].metadata["origin"] == "https://127.0.0.1/a.jsonl"
    assert specs["a-b/raw"].group_name != specs["a_b/raw"].group_name
    assert [dep.asset_key.path for dep in specs["a_b/cleaned"].deps] == [["a_b", "raw"]]


def test_partitions_carry_their_figures_and_only_news_is_reported(dagster, workspace):
    workspace.write("data/junk.jsonl", JUNK)
    workspace.configure(tokenizer=SMALL_TOKENIZER)
    events = reported(dagster.run())
    figures = events["data/filtered", "a.jsonl"]
    assert (figures["documents_in"], figures["documents_out"]) == (30, 28)
    assert figures["filter_rate"] == pytest.approx(2 / 30, abs=1e-5)
    assert figures["filter_rate/zh"] == 0
    junk = events["data/filtered", "junk.jsonl"]
    assert junk["drop_rate/chars"] == 1
    assert len(junk["dropped examples"].records) == 5
    assert "@gmail.com" not in str(events)
    assert "drop_reason" in [column.name for column in junk["dagster/column_schema"].columns]
    assert events["tokens", "data/a.jsonl"]["tokens"] > 0
    assert events["packed", "train/00000"]["tokens"] > 0
    assert events["release", None]["mix"].records[0].data["domain"] == "web"
    assert events["release", None]["version"] == workspace.build().version
    assert not dagster.passes("data/filtered", "filter_rates")
    assert not reported(dagster.run())
    workspace.configure(tokenizer=SMALL_TOKENIZER, rules={"chars": {"min": 60}})
    assert {name for name, _ in reported(dagster.run())}.isdisjoint({"data/raw", "data/signals"})


def test_a_backfill_builds_its_range_and_what_that_needs(dagster, workspace):
    workspace.write("data/b+x, [1]...y.jsonl", bilingual(5, 500))
    workspace.configure(sources={"新闻": "data"}, orchestration={"automatic": False})
    dagster.follow()
    assert "Automatic rebuilds are off" in dagster.tick().skip_message
    assert not dagster.passes("新闻/filtered", "up_to_date")
    first, second, *rest = dagster.instance.get_dynamic_partitions("shards of 新闻")
    result = dagster.backfill(["新闻/raw", "新闻/cleaned"], first, second)
    assert set(reported(result)) >= {(f"新闻/{s}", first) for s in ("raw", "cleaned")}
    assert {key for name, key in reported(result) if name == "新闻/cleaned"} == {first, second}
    assert dagster.follow() != "build"
    assert dagster.backfill(["新闻/filtered"], first, rest[-1]).success
    assert dagster.passes("新闻/filtered", "up_to_date")
    assert not dagster.passes("release", "up_to_date")
    assert dagster.follow() == "build"
    assert dagster.passes("release", "up_to_date")
    assert not ran(workspace.build())


def test_a_check_can_be_executed_alone(dagster):
    import dagster as dg

    dagster.run()
    key = dg.AssetCheckKey(dg.AssetKey(["data", "filtered"]), "filter_rates")
    job = dagster.definitions.resolve_job_def("__ASSET_JOB").get_subset(asset_check_selection={key})
    result = job.execute_in_process(instance=dagster.instance)
    assert [found.asset_check_key for found in result.get_asset_check_evaluations()] == [key]
    assert not reported(result)


def test_the_sensor_follows_files_edits_and_their_undoing(dagster, workspace):
    first = workspace.build()
    assert dagster.follow() == "catch_up"
    assert dagster.follow() is None
    workspace.configure(rules={"chars": {"min": 5}})
    assert dagster.follow() == "build"
    assert first.shelf.current().version != first.version
    assert dagster.follow() is None
    workspace.configure()
    assert dagster.follow() == "build"
    assert first.shelf.current().version == first.version
    (workspace.folder / "data/a.jsonl").rename(workspace.folder / "data/d.jsonl")
    assert dagster.follow() == "build"
    assert dagster.instance.get_dynamic_partitions("shards of data") == [
        f"{name}.jsonl" for name in "bcd"
    ]


def test_the_sensor_sees_a_plug_in_and_its_word_list(dagster, workspace):
    workspace.write("marks.py", MARKS_PLUGIN)
    workspace.write("words.txt", "river")
    workspace.configure(signals=[{"use": "marks:Marks", "words": "words.txt"}])
    assert [dagster.follow(), dagster.follow()] == ["build", None]
    for name, content in ("words.txt", "garden"), ("marks.py", MARKS_PLUGIN + "# edited"):
        workspace.write(name, content)
        assert [dagster.follow(), dagster.follow()] == ["build", None]


def test_an_invalid_recipe_shows_its_error_and_starts_nothing(dagster, workspace):
    workspace.write("recipe.yaml", "sources:\n  data: {path: da")
    tick = dagster.tick()
    assert not tick.run_requests
    assert "line 2" in tick.skip_message
    assert not dagster.passes("release", "recipe_is_valid")
    workspace.configure()
    assert dagster.follow() == "build"
    assert dagster.passes("release", "recipe_is_valid")


def test_a_failing_plan_is_given_up_and_alerts_once(dagster, workspace, monkeypatch):
    workspace.write("data/cut.jsonl.gz", b"\x1f\x8b\x08 not gzip")
    with webhook() as hook:
        monkeypatch.setenv("CORPUS_ALERT_URLS", hook.url)
        for _ in range(4):
            last = dagster.follow()
            dagster.tick("alerts")
        assert last is None
        [message] = hook.messages
    assert "cut.jsonl.gz" in message
    (workspace.folder / "data/cut.jsonl.gz").unlink()
    assert dagster.follow() == "build"


def test_a_failed_smoke_build_stops_the_rebuild(dagster, workspace):
    workspace.write("data/junk.jsonl", JUNK)
    workspace.configure(orchestration={"smoke_first": True}, checks={"block": "odd_shard"})
    result = dagster.run()
    assert not result.success
    assert not reported(result)


def test_an_alert_waits_for_its_webhook_and_is_sent_once(dagster, workspace, monkeypatch):
    from corpus_platform.orchestration import alerts

    monkeypatch.setattr(alerts, "_RETRY_SECONDS", 0)
    workspace.write("data/junk.jsonl", JUNK)
    run = dagster.run().run_id
    with webhook() as up, webhook() as down:
        down.status = 500
        monkeypatch.setenv("CORPUS_ALERT_URLS", f"{up.url} http{down.url[4:]}")
        assert "URL 2" in dagster.tick("alerts").skip_message
        down.status = 200
        dagster.tick("alerts")
        workspace.configure(rules={"chars": {"min": 55}})
        dagster.run()
        dagster.tick("alerts")
        assert up.messages == down.messages
        [message] = up.messages
    for words in ("`data`", "data/junk.jsonl", "`chars`", "100.0%", "expected 0% to", run):
        assert words in message
    assert "s3cret" not in dagster.cursors["alerts"]


def test_a_command_line_build_is_a_run_only_with_dagster_home(dagster, workspace, monkeypatch):
    done = workspace.run("build", "recipe.yaml", "--json", "--workers", 1)
    assert json.loads(done.stdout)["tasks"]["raw"]["ran"] == 3
    failed = workspace.run("build", "recipe.yaml", "--set", "rules.chars.min=1000000")
    assert failed.returncode == 1
    assert "Nothing to release" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert [run.is_success for run in dagster.instance.get_runs()] == [False, True]
    monkeypatch.delenv("DAGSTER_HOME")
    command = [sys.executable, "-X", "importtime", "-m", "corpus_platform", "build", "recipe.yaml"]
    plain = subprocess.run(
        command, cwd=workspace.folder, capture_output=True, text=True, check=True
    )
    assert "pyarrow" in plain.stderr
    assert "dagster" not in plain.stderr


def test_the_log_holds_no_text_that_a_takedown_would_leave_behind(dagster, workspace):
    texts = ["Quokkas nap.", *[f"Quokkas nap. {bilingual(2)[0]}"] * 2, *bilingual(9, 50)]
    workspace.write("data/more.jsonl", texts)
    result = dagster.run()
    for asset in (("data/filtered", "more.jsonl"), ("curated", "data/more.jsonl")):
        [first, *_] = reported(result)[asset]["dropped examples"].records
        assert not corpus_platform.explain(workspace.recipe, first.data["id"])[0]["kept"]
    assert "Quokkas" not in str(dagster.instance.all_logs(result.run_id))


def test_perplexity_quantiles_are_on_each_partition(dagster, workspace):
    workspace.configure(quality={"reference": "data"})
    events = reported(dagster.run())
    [expected] = workspace.query(
        "select quantile_disc(perplexity, 0.5) from documents "
        "where file = 'a.jsonl' and language = 'zh'"
    )
    for asset in ("data/scores", "data/filtered"):
        figures = events[asset, min(part for name, part in events if name == asset)]
        medians = [value for name, value in figures.items() if name.endswith("zh/p50")]
        assert medians == pytest.approx(list(expected.values()), abs=1e-3), list(figures)
