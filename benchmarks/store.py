"""Serve moto's S3 at an address. After SIGUSR1, every request fails for some seconds."""

import logging
import signal
import sys
import time

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple


class Store:
    def __init__(self, outage_seconds: float) -> None:
        self.moto = DomainDispatcherApplication(lambda _: create_backend_app("s3"))
        self.outage_seconds = outage_seconds
        self.down_until = 0.0

    def go_down(self, *_: object) -> None:
        self.down_until = time.monotonic() + self.outage_seconds

    def __call__(self, request, start):
        if time.monotonic() > self.down_until:
            return self.moto(request, start)
        print("refused", flush=True)
        start("503 Service Unavailable", [("Content-Type", "application/xml")])
        error = b"<Error><Code>ServiceUnavailable</Code><Message>Down</Message></Error>"
        return [] if request["REQUEST_METHOD"] == "HEAD" else [error]


if __name__ == "__main__":
    address, port, seconds = sys.argv[1:]
    store = Store(float(seconds))
    signal.signal(signal.SIGUSR1, store.go_down)
    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    run_simple(address, int(port), store, threaded=True)
