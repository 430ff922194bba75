"""InfluxDB line protocol, as rows for streams."""

import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from cldssm.errors import InvalidInputError
from cldssm.limits import MAX_NAME_LENGTH
from cldssm.settings import TIME_NAMES
from cldssm_service import limits
from cldssm_service.errors import TooLargeError
from cldssm_service.streams.names import checked_name

NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
HASH_LENGTH = 16
SHOWN_CHARACTERS = 80
BOOLEANS = dict.fromkeys(("t", "T", "true", "True", "TRUE"), 1.0) | dict.fromkeys(
    ("f", "F", "false", "False", "FALSE"), 0.0
)

# Every repeat is possessive, so that no input makes a match take more than linear time.
_KEY = r"(?:[^\\ ,=\n]++|\\.)++"
_VALUE = r'"(?:[^\\"]++|\\[\s\S])*+"|[^ ,"\r\n]++'
_FIELD = re.compile(rf"({_KEY})=({_VALUE})")
_LINE = re.compile(
    rf"[ \t]*+(?:(?!#)(?P<series>(?:[^\\ \n]++|\\.)++) ++(?P<fields>(?:{_KEY}=(?:{_VALUE}),?+)++)"
    r"(?: ++(?P<time>-?\d{1,19}))?[ \r]*+$|(?P<other>.*+))",
    re.MULTILINE,
)
_PART = re.compile(r"(?:[^\\,]++|\\.)++")
_NUMBER = re.compile(r"([-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+)[iu]?+", re.ASCII)
_ESCAPE = re.compile(r"\\([ ,=])")


@dataclass
class Series:
    rows: defaultdict[datetime, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    faults: list[str] = field(default_factory=list)

    def records(self) -> list[dict[str, Any]]:
        return [{"time": time} | fields for time, fields in self.rows.items()]


def parse_lines(text: str, precision: str, now: datetime) -> tuple[dict[str, Series], list[str]]:
    """The series by the names of their streams, and the faults that belong to none."""
    if text.count("\n") > limits.MAX_BATCH_ROWS or text.count(",") > limits.MAX_BODY_VALUES:
        raise TooLargeError(f"over {limits.MAX_BATCH_ROWS:,} lines or {limits.MAX_BODY_VALUES:,} values; send fewer")
    found: defaultdict[str, Series] = defaultdict(Series)
    strays = []
    for line in _LINE.finditer(text):
        try:
            if line["series"]:
                _add(found[_stream_name(line["series"])], line, NANOSECONDS[precision], now)
            elif line["other"].strip() and not line["other"].startswith("#"):
                strays.append(f"{line['other'][:SHOWN_CHARACTERS]!r} is not line protocol")
        except InvalidInputError as error:
            strays.append(str(error))
        if len(found) > limits.MAX_BATCH_STREAMS:
            raise TooLargeError(f"over {limits.MAX_BATCH_STREAMS:,} series; send fewer")
    return found, strays


def _stream_name(series: str) -> str:
    """Escapes stay, since without them two series could share a name."""
    measurement, *tags = _PART.findall(series) or [""]
    name = ",".join([measurement, *sorted(tags)])
    if len(name) > MAX_NAME_LENGTH:
        name = f"{name[: MAX_NAME_LENGTH - HASH_LENGTH - 1]}~{hashlib.sha256(name.encode()).hexdigest()[:HASH_LENGTH]}"
    return checked_name(name)


def _add(series: Series, line: re.Match[str], nanoseconds: int, now: datetime) -> None:
    try:
        time = EPOCH + timedelta(microseconds=int(line["time"]) * nanoseconds // 1000) if line["time"] else now
    except OverflowError:
        series.faults.append(f"the time {line['time']} is out of range; check the precision")
        return
    for escaped, text in _FIELD.findall(line["fields"]):
        if text.startswith('"'):
            continue
        name, number = _ESCAPE.sub(r"\1", escaped), _NUMBER.fullmatch(text)
        if name.lower() in TIME_NAMES or len(name) > MAX_NAME_LENGTH:
            series.faults.append(f"{name[:SHOWN_CHARACTERS]!r} cannot name a target; rename the field")
        elif number or text in BOOLEANS:
            series.rows[time][name] = float(number[1]) if number else BOOLEANS[text]
        else:
            series.faults.append(f"field {name!r} holds {text[:SHOWN_CHARACTERS]!r}, which is not a number")
