"""DVC tracks an object in a bucket as the input."""

import hashlib
from itertools import count

import pytest
from buckets import KEY, SECRET
from repos import Repo, contents, loans, run_stages

from steelyard import DataError, load_release
from steelyard.dvc.graph import ORDER


def test_the_stages_run_again_only_when_the_object_changes(bucket, tmp_path):
    url = bucket.put("raw/loans.csv", loans().to_csv(index=False).encode())
    repo = Repo.create(tmp_path)
    repo.run("steelyard", "init", url, "--target", "label")
    assert repo.repro() == list(ORDER[:-1])
    assert repo.repro() == []
    manifest = load_release(repo.path / "artifacts/release").manifest
    assert manifest["inputs"]["input"] == hashlib.sha256(bucket.get("raw/loans.csv")).hexdigest()

    bucket.put("raw/loans.csv", loans(480).to_csv(index=False).encode())
    assert "as it is now" in repo.run("steelyard", "stage", "release", status=2)
    assert repo.repro("validate") == ["validate"]
    assert not [name for name, content in contents(repo.path).items() if SECRET.encode() in (content or b"")]


def test_a_url_with_credentials_is_kept_out_of_the_repository(bucket, tmp_path):
    url = bucket.put("loans.csv", loans().to_csv(index=False).encode())
    with_login = url.replace("://", f"://{KEY}:{SECRET}@")
    repo = Repo.create(tmp_path)
    said = repo.run("steelyard", "init", with_login, "--target", "label", status=2)
    assert not contents(repo.path).keys() - {".git"}
    (repo.path / "params.yaml").write_text(f"validate: {{input: '{with_login}', target: label}}")
    said += repo.run("steelyard", "stage", "validate", status=2)
    assert said.count(f"Name it as {url},") == 2
    assert SECRET not in said


def test_an_object_that_is_replaced_between_reading_and_hashing_is_noticed(server, bucket, tmp_path):
    url = bucket.put("loans.csv", loans().to_csv(index=False).encode())
    downloads = count()

    def replace_it(method, path):
        if method == "GET" and path.endswith("loans.csv") and next(downloads) == 1:
            bucket.put("loans.csv", loans(seed=1).to_csv(index=False).encode())

    server.fault = replace_it
    with pytest.raises(DataError, match="was changed while it was being read"):
        run_stages(tmp_path, ["validate"], input=url)
    assert not (tmp_path / "artifacts" / "validate").exists()
