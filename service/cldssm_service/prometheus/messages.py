"""The protobuf messages of remote write 1.0, with only the fields that are read. They need no generated code."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto

# Fields are numbered from 1. The series of a request stay bytes, to be parsed one by one within the limits.
_MESSAGES = {
    "Label": [_Field(name="name", type=_Field.TYPE_STRING), _Field(name="value", type=_Field.TYPE_STRING)],
    "Sample": [_Field(name="value", type=_Field.TYPE_DOUBLE), _Field(name="timestamp", type=_Field.TYPE_INT64)],
    "TimeSeries": [
        _Field(name="labels", type=_Field.TYPE_MESSAGE, type_name="Label", label=_Field.LABEL_REPEATED),
        _Field(name="samples", type=_Field.TYPE_MESSAGE, type_name="Sample", label=_Field.LABEL_REPEATED),
    ],
    "WriteRequest": [_Field(name="timeseries", type=_Field.TYPE_BYTES, label=_Field.LABEL_REPEATED)],
}


def _classes(*names: str) -> list[Any]:
    file, pool = (
        descriptor_pb2.FileDescriptorProto(name="remote.proto", syntax="proto3"),
        descriptor_pool.DescriptorPool(),
    )
    for name, fields in _MESSAGES.items():
        for number, field in enumerate(file.message_type.add(name=name, field=fields).field, 1):
            field.number = number
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]


WriteRequest, TimeSeries = _classes("WriteRequest", "TimeSeries")
