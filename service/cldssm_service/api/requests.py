"""What the routes take in their queries and bodies. An unknown key is always an error."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

from fastapi import Path, Query
from pydantic import AfterValidator, AliasChoices, BaseModel, ConfigDict, Field, WithJsonSchema, model_validator

from cldssm.errors import InvalidInputError
from cldssm.settings import IsoDuration, Settings
from cldssm_service import limits
from cldssm_service.answers.streams import Concern
from cldssm_service.streams.listing import Order
from cldssm_service.streams.names import DEFAULT_STREAM, LONGEST_NAME, Name, checked_name

_CELL = {"type": ["number", "string", "boolean", "null"]}
_ROW = {"anyOf": [{"type": "object", "additionalProperties": _CELL}, {"type": "array", "items": _CELL}, _CELL]}

# The library checks each row, so that a faulty one is rejected alone.
RowList = Annotated[list[Annotated[Any, WithJsonSchema(_ROW)]], Field(max_length=limits.MAX_BATCH_ROWS)]
Wait = Annotated[float, Field(ge=0, le=limits.MAX_WAIT_SECONDS, description="Seconds to wait for the job to end.")]
Glob = Annotated[str, Field(max_length=LONGEST_NAME, description="A pattern for names, such as `cpu,*`.")]
PathName = Annotated[str, Path(), AfterValidator(lambda encoded: checked_name(unquote(encoded)))]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


NoQuery = Annotated[Strict, Query()]


class Addressed(Strict):
    stream: Name | None = Field(None, description=f"Default: `{DEFAULT_STREAM}`.")

    @property
    def name(self) -> str:
        return self.stream or DEFAULT_STREAM

    def joined(self, query: "Addressed") -> Self:
        """This body, with what the query says about the same things."""
        shared = query.model_fields_set.intersection(type(self).model_fields)
        given = {key: value for key in shared if (value := getattr(query, key)) is not None}
        for key in self.model_fields_set.intersection(given):
            if getattr(self, key) not in (None, given[key]):
                raise InvalidInputError(f"the query and the body disagree about {key!r}; give it once")
        return self.model_copy(update=given) if given else self


class WaitQuery(Addressed):
    wait: Wait = 0


class TableQuery(Strict):
    """How to read a `text/csv` body: the file options of `cldssm ingest`."""

    time: list[str] = []
    target: list[str] = []
    control: list[str] = []
    counter: list[str] = []
    series: str | None = None
    timezone: str | None = None
    step: IsoDuration | None = None
    day_first: bool | None = None
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: list[str] = []
    sheet: str | None = None
    encoding: str | None = None


class IngestQuery(Addressed):
    task: Name | None = Field(None, validation_alias=AliasChoices("task", "task_id"))
    close: bool = False
    like: Name | None = Field(None, description="The stream that a new one starts from.")
    upload: Name | None = Field(None, description="Requests in a row with the same value are one for a rollback.")
    dry_run: bool = Field(False, description="Answer as a send would, and store nothing.")


class CsvQuery(IngestQuery, TableQuery):
    pass


class IngestBody(IngestQuery):
    model_config = ConfigDict(json_schema_extra={"examples": [{"observations": [1.5, 1.7, 1.6]}]})

    observations: RowList
    controls: list[str] | None = Field(None, description="The columns that a new stream takes as controls.")

    @model_validator(mode="before")
    @classmethod
    def _take_bare_array(cls, body: Any) -> Any:
        return {"observations": body} if isinstance(body, list) else body


class ControlsBody(Addressed):
    controls: RowList


class WithdrawQuery(Addressed):
    first: str | None = Field(None, max_length=100, description="A time, or a step number.")
    last: str | None = Field(None, max_length=100)
    all: bool = Field(False, description="Withdraw the whole open task.")

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.all == (self.first is not None or self.last is not None):
            raise ValueError("give first, last or both, or else all=true")
        return self


class RollbackBody(Strict):
    version: int | None = Field(None, description="Default: the one from before the last request that closed tasks.")


class StreamsQuery(Strict):
    match: Glob | None = None
    sort: Order = "name"
    concern: Concern | None = Field(None, description="Only the streams that have it.")
    limit: int | None = Field(None, ge=1, description="Default: all.")
    after: str | None = Field(None, description="The `next` of the page before.")


class IncidentsQuery(Strict):
    stream: Name | None = None
    match: Glob | None = None
    after: str | None = Field(None, description="The `next` of an earlier answer.")
    newest: int | None = Field(None, ge=1, le=limits.MAX_LISTED_INCIDENTS, description="This many, latest first.")

    @model_validator(mode="after")
    def _check_choice(self) -> Self:
        if (self.stream and self.match) or (self.after and self.newest):
            raise ValueError("give stream or match, and after or newest, but not both")
        return self


class StreamBody(Settings):
    """A stream's settings. With `like`, those left out are the sibling's."""

    targets: list[str] = Field([], description="The columns to forecast. Required without `like`.")
    like: Name | None = Field(None, description="The stream that a new one starts from.")


class Likeness(Strict):
    like: Name | None


class HistoryQuery(Strict):
    target: list[str] = []
    points: int = Field(1000, ge=1, le=limits.MAX_HISTORY_POINTS)


class BatchWaitQuery(Strict):
    wait: Wait = 0


class IngestBatch(Strict):
    requests: list[IngestBody] = Field(max_length=limits.MAX_BATCH_STREAMS)


class CloseBatch(Strict):
    requests: list[Addressed] = Field(max_length=limits.MAX_BATCH_STREAMS)
