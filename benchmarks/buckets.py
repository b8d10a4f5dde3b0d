"""`steelyard balance` from bucket to bucket, on a cluster whose hosts share no folder.

The store (moto), the scheduler, two workers and the command each have a network namespace. It needs Linux,
with `ip`, `unshare` and `nsenter`. `--only 500000` takes that many rows in place of ten million.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from steelyard.io.write import write_table

from .hosts import NETWORK, Host, make_network, run_isolated
from .measuring import STEELYARD, frame, heading, line, scratch, watched

ROWS = 10_000_000
FILE_ROWS = 250_000
MINORITY_SHARE = 0.001
OUTAGE_SECONDS = 15
MOST_SECONDS = 3600  # for one run
S3_PORT = 9000
DASK_PORT = 8786
MADE_UP_LOGIN = {
    "AWS_ENDPOINT_URL": f"http://{NETWORK}.2:{S3_PORT}",
    "AWS_ACCESS_KEY_ID": "benchmark",
    "AWS_SECRET_ACCESS_KEY": "benchmark",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": "*",
    "no_proxy": "*",
}


def main(tables: Path | None, only: str) -> None:
    sys.stdout.flush()
    with scratch() as folder:
        run_isolated(sys.executable, "-m", __name__, only if only.isdecimal() else str(ROWS), folder)


class Cluster:
    """The five hosts, with the store and Dask running."""

    def __init__(self, folder: Path) -> None:
        import boto3

        self.log = folder / "cluster.log"
        self.refusals = folder / "store.log"
        store, scheduler, self.client, *workers = (Host(number, folder) for number in range(2, 7))
        script = Path(__file__).with_name("store.py")
        serve = [sys.executable, "-P", script, store.address, S3_PORT, OUTAGE_SECONDS]
        on_disk = {"TMPDIR": str(folder), "MOTO_S3_DEFAULT_KEY_BUFFER_SIZE": str(2**20)}
        self.store = store.start(*serve, log=self.refusals, **on_disk)
        dask = [sys.executable, "-m", "dask"]
        self.address = f"tcp://{scheduler.address}:{DASK_PORT}"
        self.scheduler = scheduler.start(
            *dask, "scheduler", "--host", scheduler.address, "--no-dashboard", log=self.log
        )
        options = [self.address, "--nthreads", "1", "--no-dashboard"]
        self.nannies = [
            host.start(*dask, "worker", *options, "--host", host.address, log=self.log) for host in workers
        ]
        store.wait_for(S3_PORT)
        scheduler.wait_for(DASK_PORT)
        self.s3 = boto3.client("s3")
        for name in ("raw", "balanced"):
            self.s3.create_bucket(Bucket=name)

    def wait_for_workers(self) -> None:
        from distributed import Client

        with Client(self.address) as client:
            client.wait_for_workers(len(self.nannies), timeout=120)

    def outputs(self) -> dict[str, str]:
        """The checksum of each object in the output's bucket."""
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket="balanced")
        return {item["Key"]: item["ETag"] for page in pages for item in page.get("Contents", [])}

    def parts(self) -> Iterator[pa.Table]:
        for key in sorted(self.outputs()):
            yield pq.read_table(
                pa.BufferReader(self.s3.get_object(Bucket="balanced", Key=key)["Body"].read())
            )

    def kill_a_worker(self) -> None:
        max(self.nannies[0].children(), key=lambda child: child.memory_info().rss).kill()

    def fail_the_store(self) -> None:
        self.store.send_signal(signal.SIGUSR1)

    def balance(self, fault: Callable[[], None] | None = None, after: float = 0) -> tuple[float, int]:
        """Return the seconds and the peak memory. The fault strikes `after` a time, and again in writing."""
        for key in self.outputs():
            self.s3.delete_object(Bucket="balanced", Key=key)
        self.wait_for_workers()
        command = [*STEELYARD, "balance", "s3://raw/in", "-t", "label", "-o", "s3://balanced/out"]
        process = self.client.start(*command, "--engine", "dask", "--scheduler", self.address, log=self.log)
        start = time.monotonic()
        peak = 0
        strikes = 0
        next_look = after
        while process.poll() is None and (seconds := time.monotonic() - start) < MOST_SECONDS:
            with suppress(psutil.Error):
                parents = [process, self.scheduler, *self.nannies]
                family = [*parents, *(child for parent in parents for child in parent.children(True))]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            if fault and strikes < 2 and seconds > next_look:
                next_look = seconds + 1
                if strikes == 0 or any("part-" in key for key in self.outputs()):
                    fault()
                    strikes += 1
                    next_look += OUTAGE_SECONDS * (fault == self.fail_the_store)
            time.sleep(0.05)
        if process.returncode != 0 or (fault and strikes < 2):
            raise RuntimeError(f"The run failed, or missed a fault.\n{self.log.read_text()[-5000:]}")
        return seconds, peak


def largest_difference(parts: Iterator[pa.Table], local: Path) -> tuple[int, float]:
    """Return the number of rows, and how far any value is from that of the local engine's row."""
    rows = 0
    largest = 0.0
    with pq.ParquetFile(local, pre_buffer=False) as file:
        batches = file.iter_batches()
        waiting = file.schema_arrow.empty_table()
        for part in parts:
            while len(waiting) < len(part):
                waiting = pa.concat_tables([waiting, pa.table(next(batches))])
            difference = part.to_pandas().to_numpy() - waiting[: len(part)].to_pandas().to_numpy()
            largest = max(largest, np.abs(difference).max())
            waiting = waiting[len(part) :]
            rows += len(part)
        if rows != file.metadata.num_rows:
            raise RuntimeError(f"The cluster wrote {rows:,} rows, not {file.metadata.num_rows:,}.")
    return rows, largest


def measure(rows: int, folder: Path) -> None:
    make_network()
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        del os.environ[name]
    os.environ.update(MADE_UP_LOGIN)
    cluster = Cluster(folder)
    for number in range(rows // FILE_ROWS):
        part = folder / "in" / f"part-{number}.parquet"
        write_table(frame(FILE_ROWS, 30, MINORITY_SHARE, number), part)
        cluster.s3.put_object(Bucket="raw", Key=f"in/{part.name}", Body=part.read_bytes())

    heading(f"Bucket to bucket, {rows:,} rows", "run", "time", "peak of all processes", "result")
    local = watched(*STEELYARD, "balance", folder / "in", "-t", "label", "-o", folder / "local.parquet")
    line("local engine, disk to disk", f"{local.seconds:.0f} s", f"{local.peak / 1e9:.2f} GB", "")
    calm, peak = cluster.balance()
    written, difference = largest_difference(cluster.parts(), folder / "local.parquet")
    result = f"{written:,} rows, within {difference:.1g} of the local engine's"
    line("cluster", f"{calm:.0f} s", f"{peak / 1e9:.2f} GB", result)
    expected = cluster.outputs()
    faults = {
        "a worker is killed, twice": cluster.kill_a_worker,
        f"the store fails for {OUTAGE_SECONDS} s, twice": cluster.fail_the_store,
    }
    for title, fault in faults.items():
        seconds, peak = cluster.balance(fault, after=calm / 4)
        result = "the same bytes" if cluster.outputs() == expected else "OTHER BYTES"
        line(title, f"{seconds:.0f} s", f"{peak / 1e9:.2f} GB", result)
    print(f"\nThe store turned away {cluster.refusals.read_text().count('refused'):,} requests.")


if __name__ == "__main__":
    measure(int(sys.argv[1]), Path(sys.argv[2]))
