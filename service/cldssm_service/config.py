"""The server's and the worker's options. Each is also the environment variable CLDSSM_<NAME>."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

DEFAULT_PORT = 8000
REDIS_SCHEMES = ("redis://", "rediss://", "redis+cluster://", "rediss+cluster://", "unix://")


class StreamRule(BaseModel, extra="forbid", frozen=True):
    """What a write does with a new stream whose name matches."""

    match: str
    settings: dict[str, Any] = {}
    ignore: bool = False

    @model_validator(mode="after")
    def _check_one_effect(self) -> Self:
        if self.ignore and self.settings:
            raise ValueError("a rule has either settings or ignore")
        return self


class ServerConfig(BaseSettings):
    """Arguments win over the environment, so pass only those that the user gave."""

    model_config = SettingsConfigDict(
        env_prefix="CLDSSM_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    data_dir: Path = Path("cldssm-data")
    redis_url: str | None = Field(None, repr=False)
    no_worker: bool = False

    api_key: SecretStr | None = None
    allow_unauthenticated: bool = False
    allowed_hosts: Annotated[list[str], NoDecode] = []

    stream_defaults: dict[str, Any] = {}
    stream_rules: list[StreamRule] = []
    max_streams: int = Field(100_000, ge=1)
    max_body_mb: int = Field(32, ge=1)
    max_import_mb: int = Field(4096, ge=1)
    max_backlog_rows: int = Field(100_000, ge=1)
    cache_mb: int = Field(1550, ge=1)
    kept_versions: int = Field(5, ge=1, le=100)

    worker_nice: int = Field(10, ge=0, le=19)
    worker_alive_file: Path | None = None
    lease_seconds: float = Field(30.0, gt=0)
    scrub_seconds: float = Field(600.0, gt=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("port", mode="before")
    @classmethod
    def _skip_service_link(cls, port: object) -> object:
        """Kubernetes sets CLDSSM_PORT=tcp://ADDRESS:PORT in every pod beside a Service named cldssm."""
        return DEFAULT_PORT if str(port).startswith("tcp://") else port

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_hosts(cls, hosts: str | list[str]) -> list[str]:
        return [host.strip().lower() for host in (hosts.split(",") if isinstance(hosts, str) else hosts)]

    @field_validator("redis_url")
    @classmethod
    def _check_scheme(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(REDIS_SCHEMES):
            raise ValueError(f"a Redis URL begins with one of {', '.join(REDIS_SCHEMES)}")
        return url
