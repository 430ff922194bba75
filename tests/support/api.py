"""A stream as a client sees it, and rows to send."""

from datetime import UTC, datetime, timedelta
from math import sin, tau
from urllib.parse import quote

START = datetime(2024, 1, 1, tzinfo=UTC)
SECONDS = int(START.timestamp())


def at(hours):
    return (START + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")


def hourly(first, end, **more):
    """A daily cycle with some roughness, for the hours from `first` to before `end`."""
    return [
        {"time": at(hour), "load": 10 + 3 * sin(tau * hour / 24) + 0.3 * sin(hour**2)} | more
        for hour in range(first, end)
    ]


def checked(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json()


def write_hourly(service, rows_by_name, status=204):
    """The `hourly` rows of many streams, as line protocol."""
    lines = [
        f"{name} load={row['load']!r} {SECONDS + 3600 * hour}"
        for name, (first, end) in rows_by_name.items()
        for hour, row in enumerate(hourly(first, end), first)
    ]
    assert send_lines(service, "\n".join(lines)).status_code == status


def send_lines(service, text):
    return service.http.post("/api/v2/write?precision=s", content=text)


class Api:
    """Each method expects its usual status, or `status`, and gives the answer's JSON."""

    def __init__(self, http, name):
        self.http, self.name, self.path = http, name, f"/streams/{quote(name, safe='')}"

    def send(self, verb, path, body=None, headers=None, **query):
        return self.http.request(verb, path, json=body, headers=headers, params={"stream": self.name} | query)

    def call(self, verb, path, body=None, status=200, **query):
        return checked(self.send(verb, path, body, **query), status)

    def put(self, status=201, **settings):
        return checked(self.http.put(self.path, json={"targets": ["load"]} | settings), status)

    def ingest(self, rows, status=200, key=None, **more):
        headers = {"Idempotency-Key": key} if key else None
        return self.call("POST", "/ingest", {"observations": rows} | more, status, headers=headers)

    def close(self, status=200, wait=300):
        return self.call("POST", "/tasks/close", None, status, wait=wait)

    def learn(self, rows):
        self.ingest(rows)
        job = self.close()
        assert job["status"] == "done", job
        return job

    def job(self, number, wait=0):
        return self.call("GET", f"/tasks/{number}", wait=wait)

    def jobs(self):
        return self.call("GET", "/tasks")["tasks"]

    def forecast(self, status=200, **request):
        return self.call("POST", "/forecast", {"horizon": 24} | request, status)

    def numbers(self, **request):
        """The part of a forecast that the same state must repeat."""
        answer = self.forecast(**request)
        return answer["time"], answer["forecast"]

    def describe(self, status=200):
        return checked(self.http.get(self.path), status)

    def rollback(self, status=200, **body):
        return checked(self.http.post(f"{self.path}/rollback", json=body), status)

    def export(self):
        return self.http.get(f"{self.path}/export").raise_for_status().content

    def import_(self, file, status=201):
        return checked(self.http.post(f"{self.path}/import", content=file), status)

    def delete(self):
        assert self.http.delete(self.path).status_code == 204
