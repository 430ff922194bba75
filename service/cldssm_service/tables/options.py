"""What a user may say about a file. Whatever is left out is read from the file itself."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from cldssm.errors import InvalidInputError
from cldssm.settings import IsoDuration, Zone

MAX_COLUMNS = 2000
MAX_SERIES = 10_000
_BYTES_PER_CELL = 8


def _checked_encoding(name: str) -> str:
    try:
        unfit = codecs.lookup(name).name in ("punycode", "idna")  # no file's encoding, and quadratic in time
        "a".encode(name)
    except (LookupError, ValueError):
        unfit = True
    if unfit:
        raise ValueError(f"{name[:40]!r} is not a text encoding; write it like cp1250 or shift_jis")
    return name


class TableOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    time: list[str] = Field([], description="The time column. Several are joined, like a date and an hour.")
    targets: list[str] = Field([], description="The columns to forecast. Default: every numeric one but the controls.")
    controls: list[str] = Field([], description="The columns that drive the targets.")
    counters: list[str] = Field([], description="The targets that are cumulative meter readings.")
    series: str | None = Field(None, description="The column that names each row's series.")
    timezone: Zone | None = Field(None, description="The zone of times without an offset. The stream applies it.")
    step: IsoDuration | None = Field(None, description="The time between rows. Irregular readings need it.")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is the 1st of February.")
    time_format: str | None = Field(None, description="A strptime pattern, for times that are not recognised.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    missing: list[str] = Field([], description="Values that stand for a missing one, like -200.")
    sheet: str | None = Field(None, description="The Excel sheet. Default: the first that holds a table.")
    encoding: Annotated[str, AfterValidator(_checked_encoding)] | None = Field(None, description="Like cp1250.")
    max_bytes: int = Field(2**31, description="The limit on the table once unpacked, at 8 bytes or more a cell.")
    max_rows: int = 50_000_000

    @property
    def wanted(self) -> list[str]:
        """The columns of values that the user has named."""
        return self.targets + self.controls + self.counters

    def check_size(self, rows: int = 0, columns: int = 0, unpacked: int = 0) -> None:
        if columns > MAX_COLUMNS:
            raise InvalidInputError(f"the table has over {MAX_COLUMNS:,} columns; each row must be one time")
        if rows > self.max_rows:
            raise InvalidInputError(f"the table has over {self.max_rows:,} rows; split it into smaller files")
        if max(unpacked, rows * columns * _BYTES_PER_CELL) > self.max_bytes:
            raise InvalidInputError(f"the table unpacks to over {self.max_bytes:,} bytes; split it into smaller files")
