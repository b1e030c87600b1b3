"""`corpus crawl`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from corpus_platform.cli.options import Json
from corpus_platform.cli.terminal import say, show, show_json


def crawl(
    urls: Annotated[list[str], typer.Argument(metavar="URL...", help="The pages to start from.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path(
        "crawl.warc.gz"
    ),
    max_pages: Annotated[int, typer.Option(min=1, help="Stop after this many pages.")] = 1000,
    max_depth: Annotated[int, typer.Option(min=0, help="Links from a start page; 0 is any.")] = 0,
    delay: Annotated[float, typer.Option(min=0, help="Seconds between requests to a host.")] = 1.0,
    user_agent: Annotated[
        str, typer.Option(help="Your crawler's name, best with a contact address.")
    ] = "corpus-platform",
    json: Json = False,
) -> None:
    """Crawl the hosts of these URLs into a WARC file, as their robots.txt allows."""
    from corpus_platform.sources import crawling

    say(f"Crawling up to {max_pages:,} pages. Ctrl-C stops, and keeps what was fetched.")
    done = crawling.crawl(
        *urls,
        output=output,
        max_pages=max_pages,
        max_depth=max_depth,
        delay=delay,
        user_agent=user_agent,
    )
    if json:
        show_json(asdict(done) | {"path": str(done.path)})
        return
    show(f"Wrote {done.pages:,} pages to {output}. robots.txt forbade {done.forbidden:,} links.")
    if not done.complete:
        show(f"The crawl is not complete: {len(done.failed):,} pages failed, or it was stopped.")
    for url, cause in list(done.failed.items())[:10]:
        show(f"  {url}: {cause}")
