"""The floor for a one-row /ingest: a FastAPI route that does nothing but one durable write.

python -m benchmarks.speed.empty_route PORT FOLDER [REDIS_URL]
"""

import sqlite3
import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from redis.asyncio import Redis


def main(port, folder, redis_url=None):
    app, redis = FastAPI(), redis_url and Redis.from_url(redis_url)
    db = sqlite3.connect(Path(folder) / "floor.sqlite", isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE log (entry BLOB);")

    @app.get("/health")
    async def health():
        return {}

    @app.post("/ingest")
    async def ingest(request: Request):
        if redis:
            await redis.rpush("floor", await request.body())
        else:
            db.execute("INSERT INTO log VALUES (?)", (await request.body(),))
        return {"accepted": 1}

    uvicorn.run(app, port=int(port), log_level="warning")


if __name__ == "__main__":
    main(*sys.argv[1:])
