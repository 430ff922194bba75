"""What the service's benchmarks share: rows of a typical shape, a lean client, and a process's use of resources."""

import json
import socket
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

TARGETS = ["zone1", "zone2", "zone3"]
CONTROLS = ["temperature", "humidity", "wind", "diffuse", "direct"]
STEP_SECONDS = 600
STEPS_A_DAY = 144
EPOCH = np.datetime64("2001-01-01T00:00:00")
MEBIBYTE = 2**20


def body(first, end):
    """An /ingest body of simulated ten-minute rows, with three targets and five controls."""
    steps = np.arange(first, end)
    noise = np.random.default_rng(first).normal(size=(len(steps), len(TARGETS + CONTROLS)))
    values = 100 + 20 * np.sin(2 * np.pi * steps[:, None] / STEPS_A_DAY + np.arange(noise.shape[1])) + noise
    times = (EPOCH + steps * STEP_SECONDS).astype(str).tolist()
    names = ["time", *TARGETS, *CONTROLS]
    rows = [dict(zip(names, (at, *row), strict=True)) for at, row in zip(times, values.round(3).tolist(), strict=True)]
    return json.dumps({"observations": rows}).encode()


def request(verb, path, content=b""):
    return f"{verb} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content


def content_length(head):
    return int(head.lower().partition(b"content-length:")[2].partition(b"\r\n")[0] or 0)


class Connection:
    """Keep-alive HTTP on a bare socket. A full client would add as much time as the server takes."""

    def __init__(self, url):
        address = urlsplit(url)
        self.socket = socket.create_connection((address.hostname, address.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = self.socket.makefile("rb")

    def call(self, verb, path, content=b""):
        """The answer's body. A full backlog is waited out, and any other refusal is an error."""
        while True:
            self.socket.sendall(request(verb, path, content))
            head = b"".join(iter(lambda: self.reader.readline() or b"\r\n", b"\r\n"))
            status, answer = int(head.split()[1]), self.reader.read(content_length(head))
            if status < 300:
                return answer
            if status != 429:
                raise RuntimeError(f"{verb} {path}: {status} {answer.decode()}")
            time.sleep(1)

    def seconds(self, verb, path, content=b""):
        started = time.perf_counter()
        self.call(verb, path, content)
        return time.perf_counter() - started

    def create(self, name, **settings):
        self.call("PUT", f"/streams/{name}", json.dumps({"targets": TARGETS, "controls": CONTROLS} | settings).encode())

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.reader.close()
        self.socket.close()


def _counter(pid, file, name):
    return next(int(line.split()[1]) for line in Path(f"/proc/{pid}/{file}").read_text().splitlines() if name in line)


def resident_bytes(pid):
    return _counter(pid, "status", "VmRSS") * 1024


def written_bytes(pid):
    """To files, and to sockets unless by send()."""
    return _counter(pid, "io", "wchar")
