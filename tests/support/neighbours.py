"""What stands around a deployment: a proxy, Prometheus and a small disk."""

import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.processes import Process, free_port

DOCKER = Path(__file__).parents[2] / "docker"


class Nginx(Process):
    """A real nginx with this in its http block, on a free port in place of 8080."""

    def __init__(self, folder, http):
        self.port, conf = free_port(), folder / "nginx.conf"
        self.url = f"http://127.0.0.1:{self.port}"
        kinds = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
        paths = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
        super().__init__(["nginx", "-e", "stderr", "-c", conf], folder / "nginx.log")
        conf.write_text(
            f"user {folder.owner()} {folder.group()};"  # as root, it would look for the user nobody
            f"daemon off; master_process off; pid {folder / 'nginx.pid'}; error_log stderr; events {{}}"
            f"http {{ access_log off; {paths}\n{http.replace(':8080;', f':{self.port};')} }}"
        )

    def ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


def recipe(*servers):
    """The manual's configuration of nginx, for these replicas."""
    lines = "".join(f"server {server.url.removeprefix('http://')};" for server in servers)
    return (DOCKER / "nginx.conf").read_text().replace("server 127.0.0.1:8000;", lines)


class Prometheus(Process):
    def __init__(self, folder, config):
        address = f"127.0.0.1:{free_port()}"
        self.url, file = f"http://{address}", folder / "prometheus.yml"
        options = [f"--config.file={file}", f"--storage.tsdb.path={folder / 'tsdb'}", f"--web.listen-address={address}"]
        super().__init__(["prometheus", *options], folder / "prometheus.log")
        file.write_text(config)

    def ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/-/ready", trust_env=False, verify=False).is_success

    def query(self, expression):
        reply = httpx.get(f"{self.url}/api/v1/query", params={"query": expression}, trust_env=False, verify=False)
        return reply.raise_for_status().json()["data"]["result"]


@contextmanager
def small_disk(folder, mebibytes):
    """A file system of its own."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={mebibytes}m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("only root can mount a small disk")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    """Take all the room that is left, and give the file that holds it."""
    filler = disk / "filler"
    with suppress(OSError), filler.open("ab", buffering=0) as file:
        while file.write(bytes(2**16)):
            pass
    return filler
