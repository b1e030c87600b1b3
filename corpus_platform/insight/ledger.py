"""The ledger of a recipe as it stands."""

from corpus_platform.core.errors import CorpusError
from corpus_platform.insight.columns import Columns
from corpus_platform.stages.cataloguing import shard_files
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Runner


class Ledger(Columns):
    """It opens once every verdict is built."""

    def __init__(self, graph: Graph, through: str | None = "mix") -> None:
        self.graph = graph
        require_built(planned(graph, through), "curated")
        super().__init__(shard_files(graph))


def planned(graph: Graph, through: str | None = None) -> Runner:
    """What stops a build after the verdicts is just what questions are asked about."""
    graph.recalls_listings = True
    runner = Runner(graph)
    try:
        runner.run(through)
    except CorpusError:
        if "tokenizer" not in runner.outcomes:
            raise
    return runner


def require_built(runner: Runner, last: str) -> None:
    """Refuse to answer unless every stage up to `last` is done."""
    store = runner.graph.store
    for stage, own in runner.outcomes.items():
        if not all(outcome.is_done for outcome in own.values()):
            raise CorpusError(
                f"The recipe as it stands is not built: stage `{stage}` is stale. "
                "Run `corpus build`, or repeat the --set and --store of the build that you mean."
                if store.format()
                else f"Nothing is built in {store.root}. "
                "Run `corpus build`, or give the --store of the build that you mean."
            )
        if stage == last:
            return
