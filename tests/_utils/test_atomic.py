import errno
import os

import pytest

from steelyard._utils.atomic import atomic_write, check_output
from steelyard.errors import SettingsError, SteelyardError


def test_output_appears_only_when_whole_with_usual_permissions(tmp_path):
    path = tmp_path / "new" / "t.csv"
    with atomic_write(path) as new:
        new.write_text("new")
        assert not path.exists()
    (tmp_path / "plain").touch()
    assert list(path.parent.iterdir()) == [path]
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize(
    ("error", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), SteelyardError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_failure_leaves_the_earlier_output(tmp_path, error, raised):
    path = tmp_path / "t.csv"
    path.write_text("old")

    def write_half():
        with atomic_write(path) as new:
            new.write_text("half")
            raise error

    with pytest.raises(raised):
        write_half()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_folder_replaces_a_folder(tmp_path):
    for name in ("old", "new"):
        with atomic_write(tmp_path / "out") as new:
            new.mkdir()
            (new / name).touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "out"]


def test_a_file_replaces_neither_a_folder_nor_a_pipe(tmp_path):
    (tmp_path / "folder").mkdir()
    os.mkfifo(tmp_path / "pipe")
    for name in ("folder", "pipe"):
        with pytest.raises(SteelyardError, match="Cannot write"), atomic_write(tmp_path / name) as new:
            new.touch()
    assert not any(path.is_file() for path in tmp_path.iterdir())


def test_a_link_is_replaced_itself(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    with atomic_write(tmp_path / "link") as new:
        new.write_text("new")
    assert [path.name for path in tmp_path.iterdir() if not path.is_symlink()] == ["link"]


@pytest.mark.parametrize(
    ("output", "source", "relation"),
    [
        ("data/t.csv", "data/t.csv", "is"),
        ("data/absent/../t.csv", "data/t.csv", "is"),
        ("soft.csv", "data/t.csv", "is"),
        ("hard.csv", "data/t.csv", "is"),
        ("data", "soft.csv", "contains"),
        (".", "data/t.csv", "contains"),
        ("data/new/out.csv", "data", "lies inside"),
        ("linked/out.csv", "data", "lies inside"),
    ],
)
def test_an_input_is_never_the_output(tmp_path, output, source, relation):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/t.csv").touch()
    (tmp_path / "soft.csv").symlink_to(tmp_path / "data/t.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "data/t.csv")
    (tmp_path / "linked").symlink_to(tmp_path / "data")
    with pytest.raises(SettingsError, match=f" {relation} the input"):
        check_output(tmp_path / output, [tmp_path / source], force=True)


def test_an_existing_output_needs_force(tmp_path):
    output, source = tmp_path / "out.csv", tmp_path / "in.csv"
    source.touch()
    check_output(output, [source], force=False)
    output.touch()
    check_output(output, [source], force=True)
    with pytest.raises(SettingsError, match="--force"):
        check_output(output, [source], force=False)
