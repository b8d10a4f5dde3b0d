"""Temporary repositories, driven as a user would, and the stages run in this process for speed."""

import json
import os
import re
import subprocess
import sys
from contextlib import chdir
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd

from steelyard.dvc.graph import ORDER
from steelyard.dvc.params import params_text
from steelyard.dvc.running import run_stage
from steelyard.settings import Settings

QUIET = {
    "DVC_NO_ANALYTICS": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
}


def loans(rows=400, seed=0):
    """An ID, numbers with gaps, an integer, a category, a flag and a date."""
    random = np.random.default_rng(seed)
    bad = np.arange(rows) % 8 == 0
    return pd.DataFrame(
        {
            "loan_id": [f"L{seed}-{n:04}" for n in range(rows)],
            "income": (random.normal(50, 10, rows) - 12 * bad).round(2),
            "debt": np.where(
                random.random(rows) < 0.1, np.nan, (random.normal(20, 4, rows) + 5 * bad).round(2)
            ),
            "age": random.integers(20, 70, rows),
            "region": random.choice(["north", "south"], rows, p=[0.9, 0.1]),
            "opened": (np.datetime64("2020-01-01") + random.integers(0, 900, rows)).astype(str),
            "label": np.where(bad, "bad", "good"),
        }
    )


def run_stages(folder, names=ORDER[:-1], **changes):
    """Write params.yaml, run the stages without DVC, and return the release's path."""
    settings = Settings().changed(**{"input": "loans.csv", "target": "label"} | changes)
    (folder / "params.yaml").write_text(params_text(settings, [part.name for part in fields(Settings)]))
    with chdir(folder):
        for name in names:
            run_stage(name, Path("artifacts"))
    return folder / "artifacts" / "release"


def contents(folder):
    """Every file's bytes, and None for each folder; without git's and DVC's own notes."""
    paths = (p for p in folder.rglob("*") if not re.search(r"\.git/|\.dvc/tmp", p.as_posix()))
    return {p.relative_to(folder).as_posix(): p.read_bytes() if p.is_file() else None for p in paths}


def quiet_dvc(home):
    """The environment in which DVC calls nobody and keeps its notes under `home`."""
    home.mkdir(parents=True, exist_ok=True)
    (home / "config").write_text("[core]\ncheck_update = false\nanalytics = false\n")
    return QUIET | {"DVC_GLOBAL_CONFIG_DIR": str(home), "DVC_SITE_CACHE_DIR": str(home / "site")}


@dataclass
class Repo:
    path: Path
    home: Path
    programs: Path = Path(sys.executable).parent

    @staticmethod
    def create(parent, **options):
        repo = Repo(parent / "repo", parent / "home", **options)
        repo.path.mkdir()
        repo.run("git", "init", "-q")
        repo.run("git", "config", "user.name", "test")
        repo.run("git", "config", "user.email", "test")
        return repo

    def run(self, *command, status=0):
        """Both output streams. `status=None` takes any failure."""
        environment = (
            os.environ | quiet_dvc(self.home) | {"PATH": f"{self.programs}{os.pathsep}{os.environ['PATH']}"}
        )
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        done = subprocess.run(command, cwd=self.path, env=environment, capture_output=True, text=True)
        assert done.returncode if status is None else done.returncode == status, done.stdout + done.stderr
        self.stdout = done.stdout
        return done.stdout + done.stderr

    def json(self, *command):
        self.run(*command)
        return json.loads(self.stdout)

    def repro(self, *options):
        """The stages that ran."""
        return re.findall(r"Running stage '(.*)':", self.run("dvc", "repro", *options))

    def commit(self):
        self.run("git", "add", "--all", ":/")
        self.run("git", "commit", "-q", "--allow-empty", "-m", "Save")

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        (self.path / name).write_text(text.replace(old, new))

    def experiments(self):
        """Each named experiment's metrics, from all its files."""
        found = {}
        for base in self.json("dvc", "exp", "show", "--json"):
            for experiment in base.get("experiments") or ():
                files = experiment["revs"][0]["data"]["metrics"].values()
                found[experiment["name"]] = {
                    key: value for file in files for key, value in file["data"].items()
                }
        return found
