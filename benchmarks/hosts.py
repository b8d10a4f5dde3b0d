"""Hosts made of Linux namespaces, on a network of their own that leads nowhere else."""

import os
import socket
import subprocess
import time
from pathlib import Path

import psutil

NETWORK = "10.77.0"
START_SECONDS = 120


def run_isolated(*words: str) -> None:
    """Run a command in new namespaces. When it ends, its processes, links and mounts all go with it."""
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    apart = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    subprocess.run(["unshare", *as_root, *apart, *words], check=True)


def make_network() -> None:
    """Make the bridge. Call it only inside `run_isolated`."""
    if os.getpid() != 1:
        raise RuntimeError("The network is made only in namespaces of its own.")
    _ip("link set lo up")
    _ip("link add hub type bridge")
    _ip(f"address add {NETWORK}.1/24 dev hub")
    _ip("link set hub up")


def _ip(words: str, within: tuple[str, ...] = ()) -> None:
    subprocess.run([*within, "ip", *words.split()], check=True)


class Host:
    """An address, and a folder for its home, work and temporary files that no other host can see."""

    def __init__(self, number: int, folder: Path) -> None:
        self.address = f"{NETWORK}.{number}"
        self.folder = folder / f"host-{number}"
        self.folder.mkdir()
        script = 'mount -t tmpfs none "$0" && echo ready && exec sleep infinity'
        holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", script, self.folder], stdout=subprocess.PIPE
        )
        holder.stdout.readline()
        self.within = ("nsenter", "--target", str(holder.pid), "--net", "--mount")
        _ip(f"link add to-{number} type veth peer name eth0 netns {holder.pid}")
        _ip(f"link set to-{number} master hub up")
        for words in (f"address add {self.address}/24 dev eth0", "link set eth0 up", "link set lo up"):
            _ip(words, self.within)

    def start(self, *words: object, log: Path, **variables: str) -> psutil.Popen:
        environment = os.environ | {"HOME": str(self.folder), "TMPDIR": str(self.folder)} | variables
        command = [*self.within, "sh", "-c", 'cd "$0" && exec "$@"', self.folder, *map(str, words)]
        with log.open("ab") as output:
            return psutil.Popen(command, env=environment, stdout=output, stderr=output)

    def wait_for(self, port: int) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((self.address, port)) == 0:
                    return
            time.sleep(0.2)
        raise TimeoutError(f"Nothing listens at {self.address}:{port}.")
