"""InfluxDB line protocol, as rows for streams."""

import re

from cldssm.errors import InvalidInputError
from cldssm.limits import MAX_NAME_LENGTH
from cldssm.settings import TIME_NAMES
from cldssm_service import limits
from cldssm_service.api.telegraf import cumulative_fields
from cldssm_service.errors import TooLargeError
from cldssm_service.streams.agent_rows import AgentRows
from cldssm_service.streams.names import checked_name, fitted_name

NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
LONGEST_SERIES = 200  # another length would give stored streams new names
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


def parse_lines(text: str, precision: str, now: int) -> tuple[dict[str, AgentRows], list[str]]:
    """The series by the names of their streams, and the faults that belong to none. `now` is in microseconds."""
    if text.count("\n") > limits.MAX_BATCH_ROWS or text.count(",") > limits.MAX_BODY_VALUES:
        raise TooLargeError(f"over {limits.MAX_BATCH_ROWS:,} lines or {limits.MAX_BODY_VALUES:,} values; send fewer")
    found: dict[str, AgentRows] = {}
    spelled: dict[str, AgentRows] = {}
    strays, nanoseconds = [], NANOSECONDS[precision]
    for line in _LINE.finditer(text):
        key, fields, time, other = line.groups()
        try:
            if key:
                series = spelled.get(key) or spelled.setdefault(key, _series_for(key, found))
                _add(series, int(time) * nanoseconds // 1000 if time else now, fields)
            elif other.strip() and not other.startswith("#"):
                strays.append(f"{other[:SHOWN_CHARACTERS]!r} is not line protocol")
        except InvalidInputError as error:
            strays.append(str(error))
    for name, series in found.items():
        series.counters = cumulative_fields(name.partition(",")[0], series)
    return found, strays


def _series_for(key: str, found: dict[str, AgentRows]) -> AgentRows:
    """Escapes stay in a stream's name, since without them two series could share one."""
    measurement, *tags = _PART.findall(key) or [""]
    name = ",".join([measurement, *sorted(tags)])
    checked_name(name[:LONGEST_SERIES])
    if len(found) >= limits.MAX_BATCH_STREAMS and fitted_name(name, LONGEST_SERIES) not in found:
        raise TooLargeError(f"over {limits.MAX_BATCH_STREAMS:,} series; send fewer")
    return found.setdefault(fitted_name(name, LONGEST_SERIES), AgentRows())


def _add(series: AgentRows, key: int, fields: str) -> None:
    for escaped, text in _FIELD.findall(fields):
        if text.startswith('"'):
            continue
        name, number = _ESCAPE.sub(r"\1", escaped) if "\\" in escaped else escaped, _NUMBER.fullmatch(text)
        if name.lower() in TIME_NAMES or len(name) > MAX_NAME_LENGTH:
            series.faults.append(f"{name[:SHOWN_CHARACTERS]!r} cannot name a target; rename the field")
        elif number or text in BOOLEANS:
            series.add(key, name, float(number[1]) if number else BOOLEANS[text])
        else:
            series.faults.append(f"field {name!r} holds {text[:SHOWN_CHARACTERS]!r}, which is not a number")
