"""`loadproof proxy`. The engine is imported only when it runs, so that `--help` is quick."""

from pathlib import Path

import click


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address that the API listens on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8474, show_default=True, help="0 takes a free one.")
@click.option("--config", type=Path, metavar="FILE", help="A JSON list of proxies to start with.")
@click.option("--seed", type=int, help="Replay the random choices of an earlier run.")
@click.option("--allow", multiple=True, metavar="HOST", help="Let proxies reach, or listen on, this host too.")
def proxy(host: str, port: int, config: Path | None, seed: int | None, allow: tuple[str, ...]) -> None:
    """Serve links through Toxiproxy's HTTP API, until Ctrl-C."""
    from loadproof.links.toxiproxy.serving import serve

    serve(host, port, config, seed, allow, say=lambda line: click.echo(line, err=True))
