"""The commands for those who run the service."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cldssm.errors import InvalidInputError
from cldssm_service.cli.display import say
from cldssm_service.cli.options import given

if TYPE_CHECKING:
    from cldssm_service.config import ServerConfig

Host = Annotated[str | None, Option(help="The address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, Option(help="The port to listen on.", show_default="8000")]
RedisUrl = Annotated[str | None, Option(help="Keep the streams in this Redis, like redis://localhost:6379.")]


def serve(
    host: Host = None,
    port: Port = None,
    data_dir: Annotated[Path | None, Option(help="Keep the streams in this folder, with no Redis.")] = None,
    redis_url: RedisUrl = None,
    no_worker: Annotated[bool, Option("--no-worker", help="Leave training to `cldssm worker` processes.")] = False,
    allow_unauthenticated: Annotated[
        bool, Option("--allow-unauthenticated", help="Listen beyond loopback without CLDSSM_API_KEY.")
    ] = False,
) -> None:
    """Run the API, the dashboard and a worker. Each option overrides its CLDSSM_* variable."""
    if data_dir and redis_url:
        raise InvalidInputError("the streams are kept in one place; give either --data-dir or --redis-url")
    config = _config(
        host=host,
        port=port,
        data_dir=data_dir,
        redis_url=redis_url,
        no_worker=no_worker or None,
        allow_unauthenticated=allow_unauthenticated or None,
    )
    from cldssm_service.server import serve as run_server

    run_server(config.model_copy(update={"redis_url": None}) if data_dir else config)


def worker(redis_url: RedisUrl = None) -> None:
    """Train closed tasks for the servers on a Redis."""
    config = _config(redis_url=redis_url)
    from cldssm_service.worker import run_worker

    run_worker(config)


def backup(
    folder: Annotated[Path, Argument(help="A new folder. To restore, serve with it as --data-dir.")],
    data_dir: Annotated[Path | None, Option(help="The folder to copy.", show_default="cldssm-data")] = None,
) -> None:
    """Copy a data folder as it is at one instant, also while a server writes to it."""
    config = _config(data_dir=data_dir)
    if config.redis_url and not data_dir:
        raise InvalidInputError("CLDSSM_REDIS_URL is set; use Redis's own backups, or give --data-dir")
    from cldssm_service.store.sqlite.backup import back_up

    say(f"Wrote {back_up(config.data_dir, folder)}")


def demo(
    port: Annotated[int, Option(help="The port to listen on.", min=0, max=65535, show_default="any free one")] = 0,
) -> None:
    """Watch the dashboard forecast a simulated stream. Nothing is kept."""
    say("Starting. The first start compiles the model's kernels, which can take a minute or more.", err=True)
    from cldssm_service.demo.run import run_demo

    run_demo(port, _announce_demo)


def _announce_demo(url: str) -> None:
    say(f"The dashboard is at {url}")
    say("The data is simulated: an hour passes each second, and the site's habits change every three weeks.")
    say("Ctrl-C stops the demo and deletes its streams, also any that you upload.")


def _config(**flags: Any) -> "ServerConfig":
    from pydantic_settings import SettingsError

    from cldssm_service.config import ServerConfig

    try:
        return ServerConfig(**given(**flags))
    except SettingsError as error:
        raise InvalidInputError(f"{error}: its CLDSSM_* variable must be JSON ({error.__cause__})") from None
