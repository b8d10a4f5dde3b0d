"""DVC tracks an object in a bucket as the input."""

import hashlib

from buckets import KEY, SECRET
from repos import Repo, contents, loans

from steelyard import load_release
from steelyard.dvc.graph import ORDER


def test_the_stages_run_again_only_when_the_object_changes(bucket, tmp_path):
    url = bucket.put("raw/loans.csv", loans().to_csv(index=False).encode())
    repo = Repo.create(tmp_path)
    repo.run("steelyard", "init", url, "--target", "label")
    assert repo.repro() == list(ORDER[:-1])
    assert repo.repro() == []

    newer = loans(480).to_csv(index=False).encode()
    bucket.put("raw/loans.csv", newer)
    assert "as it is now" in repo.run("steelyard", "stage", "release", status=2)
    assert repo.repro() == list(ORDER[:-1])
    manifest = load_release(repo.path / "artifacts/release").manifest
    assert manifest["inputs"]["input"] == hashlib.sha256(newer).hexdigest()
    assert manifest["rows"]["input"] == 480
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
