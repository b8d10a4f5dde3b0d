import os

import fsspec
import pytest
from buckets import Bucket, cut_off, serving
from repos import loans, run_stages
from typer.testing import CliRunner

from steelyard.cli.app import app
from steelyard.dvc.graph import ORDER


@pytest.fixture(scope="session")
def server():
    with serving() as started:
        yield started


@pytest.fixture(autouse=True)
def only_loopback(server, monkeypatch, tmp_path):
    """Every test here, and each process that it starts, knows the test's server and no other."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name, value in cut_off(server.endpoint).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(fsspec.config, "conf", {})
    monkeypatch.chdir(tmp_path)
    yield
    server.fault = None


@pytest.fixture
def new_login():
    """Make s3fs read the environment again, now and after the test."""
    forget = fsspec.get_filesystem_class("s3").clear_instance_cache
    forget()
    yield
    forget()


@pytest.fixture
def bucket(server):
    made = Bucket(server)
    yield made
    made.client.close()


@pytest.fixture(scope="session")
def artifacts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stages")
    loans().to_csv(folder / "loans.csv", index=False)
    return run_stages(folder, ORDER, model="logistic").parent


@pytest.fixture
def command():
    """Run a command in this process, check its exit status, and return all that it printed."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
