"""The `cldssm` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import typer

from cldssm_service.cli import servers
from cldssm_service.cli.exits import reporting_errors

app = typer.Typer(
    help="Online forecasts from a model that keeps learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (servers.serve, servers.worker):
    app.command()(reporting_errors(command))


def main() -> None:
    app(prog_name="cldssm")
