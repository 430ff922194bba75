"""The `cldssm` command. Each command imports what it needs when it runs, so that `--help` is quick."""

from typing import Any

import typer

from cldssm_service.cli import backtest, forecast, ingest, servers, streams, tasks
from cldssm_service.cli.exits import reporting_errors

app = typer.Typer(
    help="Online forecasts from a model that keeps learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Any]] = {
    "Try it": [servers.demo, backtest.backtest],
    "Run the service": [servers.serve, servers.worker, servers.backup],
    "Use a running service": [ingest.ingest, tasks.close, forecast.forecast, streams.streams, streams.anomalies],
    "Look after a stream": [streams.export, streams.import_, streams.rollback, streams.delete],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(reporting_errors(command))


def main() -> None:
    app(prog_name="cldssm")
