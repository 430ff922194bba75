"""From labels to a stream's name, and back."""

import hashlib
import re
from collections.abc import Mapping

_SERIES = re.compile(r'([^{,]+)\{(?=[^=,]+=")')
_LABEL = re.compile(r'([^=,]++)="((?:[^"\\]++|\\.)*+)"[,}]')
_MEASUREMENT = re.compile(r"(?:[^\\,]++|\\.)*+")
_TAG = re.compile(r",((?:[^\\,=]++|\\.)++)=((?:[^\\,]++|\\.)++)")
_LABEL_ESCAPE = re.compile(r"\\(.)")
_TAG_ESCAPE = re.compile(r"\\([ ,=])")
_NOT_IN_A_LABEL = re.compile(r"\W|^(?=\d)", re.ASCII)


def written(labels: Mapping[str, str]) -> str:
    """As Prometheus writes them between braces."""
    return ",".join([f'{name}="{_escaped(value)}"' for name, value in labels.items()])


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def series_name(metric: str, labels: Mapping[str, str]) -> str:
    return f"{metric}{{{written(dict(sorted(labels.items())))}}}" if labels else metric


def parts_of(name: str) -> tuple[str, dict[str, str]]:
    """The metric and labels of `metric{a="b"}`, or the measurement and tags of `measurement,a=b`."""
    labels = {}
    if part := _SERIES.match(name):
        metric = part[1]
        while part := _LABEL.match(name, part.end()):
            labels[part[1]] = _LABEL_ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else escape[1], part[2])
    else:
        part = _MEASUREMENT.match(name)
        assert part is not None  # it also matches nothing
        metric = _TAG_ESCAPE.sub(r"\1", part[0])
        while part := _TAG.match(name, part.end()):
            labels[_TAG_ESCAPE.sub(r"\1", part[1])] = _TAG_ESCAPE.sub(r"\1", part[2])
    return metric, labels


def exported(labels: Mapping[str, str], taken: frozenset[str]) -> dict[str, str]:
    """The labels under names that Prometheus takes. One that clashes gets a prefix, as Prometheus would give it."""
    renamed: dict[str, str] = {}
    for given, value in labels.items():
        name = _NOT_IN_A_LABEL.sub("_", given)
        while name in taken or name in renamed or name.startswith("__"):
            name = f"exported_{name}"
        renamed[name] = value
    return renamed


def shard_of(name: str, shards: int) -> int:
    """What Prometheus's `hashmod` makes of the label `instance`. A stream without one goes by its name."""
    key = parts_of(name)[1].get("instance", name)
    return int.from_bytes(hashlib.md5(key.encode(), usedforsecurity=False).digest()[8:]) % shards
