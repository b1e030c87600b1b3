import random
from itertools import pairwise

import pytest

from corpus_platform.core.errors import CorpusError
from corpus_platform.engines.processes import ProcessPool
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Runner
from corpus_platform.stages.table import STAGES
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.workspace import SMALL_TOKENIZER, Workspace

NAMES = [stage.name for stage in STAGES]


class OneWorker:
    """Takes appended jobs, in an order of the test's choice."""

    def __init__(self, choose):
        self.choose, self.ran = choose, []

    def map(self, jobs, input_bytes, **needs):
        done = set()
        while left := [place for place in range(len(jobs)) if place not in done]:
            done.add(place := self.choose(left, key=lambda place: jobs[place].priority))
            self.ran.append(jobs[place])
            yield place, jobs[place]()


def at_random(seed):
    rng = random.Random(seed)
    return lambda places, key: rng.choice(places)


def holding_back(stage):
    """Every stage that does not name this one upstream goes as far as it can without it."""
    return lambda places, key: max(places, key=lambda p: (key(p) != NAMES.index(stage), key(p)))


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("everything"))
    workspace.write("good.jsonl", bilingual(60))
    workspace.write("crawl.jsonl", bilingual(80, 500) + bilingual(5))
    workspace.write("quiz.txt", english(504))
    workspace.write("takedown.txt", "crawl:7")
    workspace.configure(
        sources={"good": {"path": "good.jsonl"}, "crawl": {"path": "crawl.jsonl"}},
        rules=False,
        quality={"reference": "good"},
        benchmarks={"quiz": "quiz.txt"},
        takedown="takedown.txt",
        holdout={"documents": 3},
        tokenizer=SMALL_TOKENIZER,
        export=["jsonl", "parquet", "megatron"],
        pack={"seq_len": 128, "file_bytes": 20_000},
    )
    runner = Runner(Graph.open(workspace.recipe), ProcessPool(1))
    runner.run()
    assert runner.is_complete
    return workspace.recipe, keys_of(runner)


def keys_of(runner):
    return [
        (stage, sorted((part, outcome.key, outcome.state) for part, outcome in own.items()))
        for stage, own in runner.outcomes.items()
    ]


@pytest.mark.parametrize(
    "choose",
    [
        *(at_random(seed) for seed in range(3)),
        *map(holding_back, ("signals", "takedowns", "benchmarks", "audit", "samples", "packed")),
    ],
)
def test_any_order_of_work_runs_the_same_tasks_once(everything, tmp_path, choose):
    recipe, expected = everything
    runner = Runner(Graph.open(recipe, store=tmp_path), engine := OneWorker(choose))
    ended = [stage.name for stage in runner.stages()]
    assert keys_of(runner) == expected
    assert len(engine.ran) == sum(len(own) for _, own in expected)
    assert any(a.priority > b.priority for a, b in pairwise(engine.ran))
    for stage in STAGES:
        assert all(ended.index(name) < ended.index(stage.name) for name in stage.upstream)


def test_other_stages_are_left_to_fill_the_time_of_the_long_lone_tasks(everything, tmp_path):
    Runner(Graph.open(everything[0], store=tmp_path), engine := OneWorker(max)).run()
    works = [job.task.work.__name__ for job in engine.ran]
    assert works.index("train") < works.index("judge_suspects")
    assert works.index("join") < works.index("pack")


def test_a_stage_that_cannot_be_planned_lets_the_earlier_ones_end(workspace):
    workspace.write("data/a.jsonl", bilingual(20))
    workspace.write("quiz.txt", english(1))
    workspace.configure(benchmarks={"quiz": "quiz.txt"})
    runner, ended = Runner(Graph.open(workspace.recipe), OneWorker(max)), []
    (workspace.folder / "quiz.txt").unlink()
    with pytest.raises(CorpusError, match=r"quiz\.txt"):
        ended.extend(stage.name for stage in runner.stages())
    assert set(ended) == set(NAMES[: NAMES.index("benchmarks")])
