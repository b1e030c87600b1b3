"""`corpus trial`, `ablate` and `evaluate`."""

import shlex
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, TypedDict, Unpack

import typer

import corpus_platform
from corpus_platform.cli.build import Building
from corpus_platform.cli.options import Among, Json, RecipePath, Target, Where
from corpus_platform.cli.stopping import while_building
from corpus_platform.cli.terminal import cell, say, show, show_json, show_table
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.formatting import short_count
from corpus_platform.insight.proxy.settings import TrialSettings as Defaults

_CURVE_ROWS, _BAR_WIDTH = 12, 40


def _size(default: int, description: str, least: int = 1, most: int | None = None) -> Any:
    return typer.Option(min=least, max=most, help=description, show_default=str(default))


class Size(TypedDict, total=False):
    steps: Annotated[int, _size(Defaults.steps, "Training steps.")]
    step_tokens: Annotated[int, _size(Defaults.step_tokens, "Tokens per step, in whole rows.")]
    width: Annotated[int, _size(Defaults.width, "The model's width, a multiple of 32.", 32, 4096)]
    layers: Annotated[int, _size(Defaults.layers, "The model's depth.", most=64)]
    documents: Annotated[int, _size(Defaults.documents, "Documents or items to score per group.")]


class Trying(Size, Among): ...


class Ablating(Size, Building): ...


def trial(
    release: Target,
    seed: Annotated[int, typer.Option(min=0, help="Of the first weights.")] = Defaults.seed,
    output: Annotated[Path | None, typer.Option(help="Keep the checkpoint in this folder.")] = None,
    resume: Annotated[
        Path | None, typer.Option(help="Start from this checkpoint's weights.")
    ] = None,
    json: Json = False,
    **options: Unpack[Trying],
) -> None:
    """Train a small GPT on a release for some steps, and see that the loss behaves."""
    result = corpus_platform.trial(
        release, seed=seed, output=output, resume=resume, tell=say, **options
    )
    (show_json if json else _show_trial)(result)


def ablate(
    recipe: RecipePath,
    variants: Annotated[
        list[str],
        typer.Option(
            "--variant", metavar="'KEY=VALUE ...'", help="Changes to try together. Repeat it."
        ),
    ],
    seeds: Annotated[int, typer.Option(min=2, max=100, help="Runs per variant.")] = 3,
    json: Json = False,
    **options: Unpack[Ablating],
) -> None:
    """Build variants of a recipe, train on each with several seeds, and compare them."""
    changes = {variant: _words(variant) for variant in variants}
    with while_building():
        result = corpus_platform.ablate(recipe, changes, seeds=seeds, tell=say, **options)
    (show_json if json else _show_ablation)(result)


def _words(variant: str) -> list[str]:
    try:
        return shlex.split(variant)
    except ValueError as error:
        raise CorpusError(f"--variant {variant}: {str(error).lower()}.") from error


def evaluate(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A causal model's folder, or its hub name.")
    ],
    recipe: Annotated[Path, typer.Argument(metavar="[RECIPE]")] = Path("recipe.yaml"),
    documents: Annotated[int, _size(200, "Documents or items to score in each group.")] = 200,
    json: Json = False,
    **where: Unpack[Where],
) -> None:
    """Score a model on the current release's held-out sets, and on the recipe's benchmarks."""
    result = corpus_platform.evaluate(model, recipe, documents=documents, **where)
    if json:
        show_json(result)
        return
    _show_bits(result["bits_per_byte"])
    keys = ("items", "accuracy", "chance", "answer_bits_per_byte")
    if rows := [
        [name, *(cell(own[key]) for key in keys)] for name, own in result["benchmarks"].items()
    ]:
        show_table(["benchmark", *keys], rows, right=range(1, 5))


def _show_bits(scores: dict[str, float]) -> None:
    if scores:
        show_table(
            ["held out", "bits per byte"],
            ([name, f"{bits:.3f}"] for name, bits in scores.items()),
            (1,),
        )
    else:
        show("The release has no held-out text. `holdout: true` would give bits per byte.")
    show()


def _show_trial(result: dict[str, Any]) -> None:
    losses = result["losses"]
    show(
        f"{short_count(result['parameters'])} parameters, {short_count(result['tokens'])} tokens\n"
    )
    steps = sorted({*range(0, len(losses), -(-len(losses) // _CURVE_ROWS)), len(losses) - 1})
    rows = (
        [str(n), f"{losses[n]:.3f}", "#" * round(_BAR_WIDTH * losses[n] / max(losses))]
        for n in steps
    )
    show_table(["step", "loss", ""], rows, right=(0, 1))
    show(f"\nSpikes: {len(result['spikes'])}")
    for spike in result["spikes"]:
        documents = ", ".join(f"{found['id']} ({found['loss']})" for found in spike["documents"])
        show(f"  step {spike['step']}, loss {spike['loss']}: {documents}")
    show()
    _show_bits(result["bits_per_byte"])
    for sample in result["samples"]:
        show(f"Sample: {cell(sample)}")


def _show_ablation(result: dict[str, Any]) -> None:
    by_measure = defaultdict(list)
    for variant, found in result.items():
        for group, figures in found["bits_per_byte"].items():
            by_measure[group, "bits per byte"].append((variant, figures))
        for benchmark, measures in found["benchmarks"].items():
            for measure, figures in measures.items():
                by_measure[benchmark, measure.replace("_", " ")].append((variant, figures))
    rows = []
    for names, [(baseline, first), *others] in by_measure.items():
        rows.append([*names, baseline, f"{first['mean']:.4f}"])
        for variant, own in others:
            difference = f"{own['difference']:+.4f} ± {own['margin']:.4f}"
            rows.append([*names, variant, f"{own['mean']:.4f}", difference, own["verdict"]])
    show_table(["scored on", "measure", "variant", "mean", "difference, 95%", ""], rows, (3, 4))
    show("\nFewer bits are better. A model this small ranks data only roughly.")
