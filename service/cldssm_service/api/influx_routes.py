"""The write route of InfluxDB 2, so that Telegraf can write to the service as it is."""

import asyncio
from typing import Literal

from fastapi import APIRouter, Request

from cldssm_service.api.bodies import read_body, streams_of, takes
from cldssm_service.api.line_protocol import parse_lines
from cldssm_service.api.problems import INFLUX_PATH
from cldssm_service.streams.closing import now
from cldssm_service.streams.telemetry import report_faults, write_series

router = APIRouter(tags=["rows"])


@router.post(INFLUX_PATH, status_code=204, openapi_extra=takes(None, "text/plain"))
async def write_lines(request: Request, precision: Literal["ns", "us", "ms", "s"] = "ns") -> None:
    """Add InfluxDB line protocol: one stream for each measurement and set of tags. `org` and `bucket` are ignored."""
    streams, text = streams_of(request), (await read_body(request)).decode(errors="replace")
    found, strays = await asyncio.to_thread(parse_lines, text, precision, now())
    if strays:
        report_faults(strays)
    await write_series(streams, found)
