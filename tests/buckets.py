"""An S3 server on loopback, and the environment in which no client can reach anything else."""

import logging
import os
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

KEY = "AKIAMADEUPFORTESTS00"
SECRET = "made/up+secret0for0tests"
ERROR = "<?xml version='1.0'?><Error><Code>{0}</Code><Message>{0}</Message></Error>"


def cut_off(endpoint):
    """Made-up credentials and one endpoint, with no configuration file, metadata look-up or telemetry."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "no-such-file",
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",  # so that it is Steelyard that waits out a failure
        "FSSPEC_CONFIG_DIR": os.devnull,
        "DVC_NO_ANALYTICS": "1",
        "DO_NOT_TRACK": "true",
        "NO_PROXY": "*",
        "no_proxy": "*",
    }


@dataclass
class Server:
    """moto's S3, which here refuses any key but `KEY`, logs the requests, and can be made to fail."""

    endpoint: str = ""
    requests: list = field(default_factory=list)
    fault: object = None  # called with the method and the path; returns None, or a status and an S3 code
    numbers: count = field(default_factory=count)
    one_at_a_time: threading.Lock = field(default_factory=threading.Lock)

    def app(self):
        from moto.server import DomainDispatcherApplication, create_backend_app

        moto = DomainDispatcherApplication(lambda _: create_backend_app("s3"))

        def respond(request, start):
            method, path = request["REQUEST_METHOD"], request["PATH_INFO"]
            self.requests.append((method, path))
            signed = request.get("HTTP_AUTHORIZATION", "") + request["QUERY_STRING"]
            failure = self.fault(method, path) if self.fault else None
            if not re.search(rf"(Credential|AWSAccessKeyId)={KEY}", signed):
                failure = "403 Forbidden", "InvalidAccessKeyId"
            if not failure:
                return moto(request, start)
            request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
            start(failure[0], [("Content-Type", "application/xml")])
            return [] if method == "HEAD" else [ERROR.format(failure[1]).encode()]

        return respond


@contextmanager
def serving():
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    server = Server()
    listener = make_server("127.0.0.1", 0, server.app(), threaded=True)
    server.endpoint = f"http://127.0.0.1:{listener.port}"
    thread = threading.Thread(target=listener.serve_forever, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        listener.shutdown()
        thread.join()


class Bucket:
    """A new bucket, handled through boto3, so that tests do not rest on the code that they test."""

    def __init__(self, server):
        import boto3

        self.server = server
        self.name = f"lake-{next(server.numbers)}"
        self.client = boto3.Session(KEY, SECRET).client("s3", endpoint_url=server.endpoint)
        self.client.create_bucket(Bucket=self.name)

    def url(self, key):
        return f"s3://{self.name}/{key}"

    def put(self, key, source):
        """Upload bytes, a file or a folder, and return its URL."""
        if isinstance(source, bytes):
            self.client.put_object(Bucket=self.name, Key=key, Body=source)
        elif source.is_file():
            self.put(key, source.read_bytes())
        else:
            for inner in source.iterdir():
                self.put(f"{key}/{inner.name}", inner)
        return self.url(key)

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self, prefix=""):
        found = self.client.list_objects_v2(Bucket=self.name, Prefix=prefix)
        return [item["Key"] for item in found.get("Contents", [])]

    def contents(self, prefix=""):
        return {key.removeprefix(prefix): self.get(key) for key in self.keys(prefix)}

    def signed(self, key):
        """A URL that carries its own credentials."""
        return self.client.generate_presigned_url("get_object", {"Bucket": self.name, "Key": key})
