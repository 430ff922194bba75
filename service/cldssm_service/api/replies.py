"""Answers as JSON. FastAPI would check each number of a forecast first, which takes longer than the forecast."""

from collections.abc import Mapping

import orjson
from fastapi import Response
from pydantic import BaseModel


def reply(answer: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    content = orjson.dumps(answer, default=BaseModel.model_dump, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, status, headers, "application/json")
