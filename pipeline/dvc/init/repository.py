"""Ask git and DVC about the current folder, and change it completely or not at all."""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..._utils.atomic import atomic_write
from ...errors import SettingsError


def _git(*arguments: str | Path) -> str | None:
    """Run git, and return its output, or None if it fails."""
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    except FileNotFoundError:
        raise SettingsError("init needs git, which is not installed.") from None
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def git_root() -> Path:
    """The top folder of the git repository. Outside one, it is a SettingsError."""
    root = _git("rev-parse", "--show-toplevel")
    if root is None:
        raise SettingsError("This folder is not in a git repository, which DVC needs. Run `git init` first.")
    return Path(root).resolve()


def dvc_root() -> Path | None:
    """The nearest folder in which DVC is set up, or None."""
    top = git_root()
    folders = [folder for folder in (Path.cwd(), *Path.cwd().parents) if folder.is_relative_to(top)]
    return next((folder for folder in folders if (folder / ".dvc").is_dir()), None)


def is_ignored(path: Path) -> bool:
    """Whether git ignores a path."""
    return _git("check-ignore", "--quiet", f"./{path.as_posix()}") is not None


def is_in_git(path: Path) -> bool:
    """Whether git tracks a path."""
    return bool(_git("--literal-pathspecs", "ls-files", "--", path))


@contextmanager
def _dvc(create: bool = False) -> Iterator[Any]:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.ERROR)
    try:
        with Repo.init(subdir=Path.cwd() != git_root()) if create else Repo() as repo:
            yield repo
    except DvcException as error:
        raise SettingsError(f"Nothing was changed, because DVC reports: {error}") from error


def dvc_outputs() -> list[Path]:
    """The paths that DVC tracks already."""
    if dvc_root() is None:
        return []
    with _dvc() as repo:
        return [Path(out.fs_path) for out in repo.index.outs]


def apply_changes(texts: Mapping[Path, str]) -> None:
    """Write these files and set DVC up. If DVC rejects the result, everything is put back."""
    new_to_dvc = dvc_root() is None
    with ExitStack() as undo:
        for path, text in texts.items():
            _write(path, text, undo)
        if new_to_dvc:
            undo.callback(_remove_dvc, [Path(".dvc"), *(p for p in [Path(".dvcignore")] if not p.exists())])
        with _dvc(create=new_to_dvc) as repo:
            repo.index.check_graph()
            for pointer in (path for path in texts if path.suffix == ".dvc"):
                repo.commit(str(pointer), force=True)
        undo.pop_all()


def _write(path: Path, text: str, undo: ExitStack) -> None:
    for folder in reversed(path.parents):
        if not folder.exists():
            undo.callback(_remove_empty, folder)
    if path.exists():
        undo.callback(_put, path, path.read_bytes())
    else:
        undo.callback(_remove_file, path)
    _put(path, text.encode(errors="surrogateescape"))


def _put(path: Path, content: bytes) -> None:
    with atomic_write(path.resolve()) as new:  # these files are the user's own, so a link to one stays
        new.write_bytes(content)


def _remove_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _remove_file(path: Path) -> None:
    if os.path.lexists(path):
        path.unlink()


def _remove_dvc(paths: list[Path]) -> None:
    _git("rm", "-r", "--cached", "--force", "--ignore-unmatch", "--", *paths)
    shutil.rmtree(paths[0], ignore_errors=True)
    for path in paths[1:]:
        _remove_file(path)


def stage_that_makes(path: Path) -> str | None:
    """The name of the DVC stage that has this path among its outputs, if there is one."""
    if not any((folder / ".dvc").is_dir() for folder in (Path.cwd(), *Path.cwd().parents)):
        return None
    whole = Path(os.path.normpath(path.absolute()))
    with _dvc() as repo:
        stages = (out.stage for out in repo.index.outs if whole.is_relative_to(out.fs_path))
        return next((str(stage.addressing) for stage in stages if stage.cmd), None)


def reproduce(path: Path) -> None:
    """Run the DVC stage that makes a missing file, if there is one. What it prints goes to stderr."""
    if stage := stage_that_makes(path):
        print(f"{path} is not there yet. Running `dvc repro {stage}`.", file=sys.stderr, flush=True)
        if subprocess.run(
            [sys.executable, "-m", "dvc", "repro", "--", stage], stdout=2, check=False
        ).returncode:
            raise SettingsError(f"The stage {stage}, which makes {path}, failed.")
