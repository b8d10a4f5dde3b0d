"""Work out every file that init will write, before any is written."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from ..._utils.locations import Location, Url, as_location
from ..._utils.user_code import file_behind
from ..._utils.yaml import dump_yaml, inline_yaml, load_yaml
from ...blocks.engines import engine_for
from ...errors import SettingsError
from ...io.names import fold_name
from ...settings import PATHS, SECTION_OF, SECTIONS, Settings
from ...settings.values import MODELS
from ...steps.draft_schema import draft_for
from ...steps.oversample import check_engine
from ...steps.run import Run
from ...steps.validate import schema_of
from ...version import VERSION
from ..graph import DVC_FILE, NAMESPACE, ORDER, PARAMS_FILE, RepoLayout, dvc_file, stage_run_by
from ..params import params_text, read_params
from ..tracking import check_no_secret_paths, model_files, models_of, source_file
from .appending import append_entries
from .guesses import settle_guesses
from .repository import dvc_outputs, dvc_root, git_root, is_ignored, is_in_git, stage_that_makes

SCHEMAS = Path("schemas")
PREFIX = f"{NAMESPACE}-"


@dataclass(frozen=True)
class InitPlan:
    """What init is going to do."""

    layout: RepoLayout
    stages: tuple[str, ...]
    texts: dict[Path, str]  # the full new text of each file
    settings: Settings  # as they are written, with the guesses
    roles: Mapping[Any, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    uncommitted: Sequence[Path] = ()  # inputs that neither git nor DVC tracks
    waiting: str | None = None  # the stage that has yet to make the table, if no schema could be drafted


def plan_init(settings: Settings, train: bool) -> InitPlan:
    """Plan a first init, or a second one that adds the train stage."""
    git_root()
    existing = _mapping(DVC_FILE)
    ours = {
        found[0]: (title, found[1])
        for title, entry in (existing.get("stages") or {}).items()
        if (found := stage_run_by(entry))
    }
    plan = (
        _plan_train_stage(settings, train, ours, existing)
        if ours
        else _plan_first_init(settings, train, existing)
    )
    for path in (*plan.texts, Path("dvc.lock")):
        if not path.name.startswith(".git") and is_ignored(path):
            raise SettingsError(
                f"Git ignores {path}, which DVC needs tracked. Run init elsewhere, or unignore it."
            )
    return plan


def _plan_first_init(settings: Settings, train: bool, existing: dict[str, Any]) -> InitPlan:
    check_engine(settings)
    settings = _portable(settings)
    source = as_location(str(settings.validate.input))
    reference = settings.validate.schema
    named = [
        as_location(path) for path in (source, settings.split.test_table, settings.validate.reference) if path
    ]
    tables = [table for table in named if isinstance(table, Path)]  # DVC tracks a URL as a dep by itself
    makers: dict[Location, str | None] = {
        table: stage_that_makes(table) for table in tables if not os.path.lexists(table)
    }
    for absent in (table for table, stage in makers.items() if stage is None):
        raise SettingsError(f"There is no file {absent}, and no DVC stage makes it.")
    outputs = dvc_outputs()
    names = ORDER if train else ORDER[:-1]
    roles: Mapping[Any, str] = {}
    notes: list[str] = []
    texts = {} if reference else {SCHEMAS / ".gitkeep": ""}
    if source not in makers:
        with engine_for(settings.run, named) as engine:
            data = Run(settings, source, schema_of(settings), engine=engine).data
            texts = {} if reference else {_unused_path(SCHEMAS, source, ".yaml"): draft_for(data)}
            roles = data.roles
            settings, notes = settle_guesses(data, settings)
    waiting = None if reference else makers.get(source)
    schema = source_file(reference) if reference else next(iter(texts))
    assert schema is not None
    layout = RepoLayout(
        # A folder of our own lets the setting name any schema in it, or none, with no change to dvc.yaml.
        schema=(schema if reference or (SCHEMAS.exists() and not waiting) else SCHEMAS).as_posix(),
        reference=bool(settings.validate.reference),
        test_table=bool(settings.split.test_table),
        auto=settings.oversample.method == "auto",
        models=_model_deps(settings, train),
        artifacts=_artifacts(names, outputs, tables),
        shared_params=bool(_mapping(PARAMS_FILE)),
    )
    if NAMESPACE in _mapping(PARAMS_FILE):
        raise SettingsError(
            f"{PARAMS_FILE} has a `{NAMESPACE}` key already. Remove it, or run init elsewhere."
        )
    settings = settings.changed(version=VERSION, schema=None if waiting else reference or schema.as_posix())
    code = [Path(path) for paths in layout.models.values() for path in paths]
    loose = [
        path
        for path in (*tables, *dict.fromkeys(code), *([schema] if reference else []))
        if _is_untracked(path, outputs)
    ]
    for path in filter(is_ignored, loose):
        # Queued experiments get only tracked files. The pointer lies here, as it must not be ignored itself.
        texts[_unused_path(Path(), path, ".dvc")] = (
            f"outs:\n- path: {inline_yaml(path.as_posix())}\n  hash: md5\n"
        )
    in_git = [path for path in (*tables, Path(str(layout.schema))) if not is_ignored(path)]
    texts |= _exact_bytes(
        [path for path in in_git if not any(_overlap(path.absolute(), out) for out in outputs)]
    )
    keys = ["version", "seed", *(name for name in SECTIONS if train or name != "train")]
    layout = _avoid_name_clashes(layout, names, existing)
    texts |= _additions(layout, names, params_text(settings, keys))
    uncommitted = [path for path in loose if not is_ignored(path)]
    return InitPlan(layout, names, texts, settings, roles, notes, uncommitted, waiting)


def _plan_train_stage(
    settings: Settings, train: bool, ours: dict[str, tuple[str, str]], existing: dict[str, Any]
) -> InitPlan:
    """Plan a second init, which can only add the train stage."""
    if not train or "train" in ours or "release" not in ours:
        raise SettingsError(
            f"{DVC_FILE} has Steelyard's stages already, so nothing was changed. Edit {PARAMS_FILE} and run "
            "`dvc repro`; for a second table, run init in another folder."
        )
    params = _mapping(PARAMS_FILE)
    given, default, current = map(Settings.flat, (_portable(settings), Settings(), read_params(PARAMS_FILE)))
    for name, value in given.items():
        if (
            SECTION_OF[name] != "train"
            and name not in ("models", "metric")
            and value != default[name]
            and not _is_among(value, current[name])
        ):
            raise SettingsError(
                f"A second init only adds the train stage, and {name} is {current[name]!r} here, not "
                f"{value!r}. Change it in {PARAMS_FILE}."
            )
    layout = RepoLayout(
        artifacts=ours["release"][1], shared_params=NAMESPACE in params, models=_model_deps(settings, True)
    )
    if "train" in params.get(NAMESPACE, params) or _taken(Path(layout.artifacts, "train"), dvc_outputs()):
        raise SettingsError(
            f"The train stage needs the section `train` of {PARAMS_FILE} and the folder "
            f"{layout.artifacts}/train, and one is taken. Rename yours."
        )
    prefixed = ours["release"][0].startswith(PREFIX)
    layout = _avoid_name_clashes(replace(layout, prefix=PREFIX * prefixed), ("train",), existing)
    texts = _additions(layout, ("train",), params_text(settings, ["train"]))
    return InitPlan(layout, ("train",), texts, settings)


def _is_among(given: Any, current: Any) -> bool:
    """Whether a setting has a value already. The first init adds the columns that it guessed to a list."""
    if isinstance(given, tuple) and isinstance(current, tuple):
        return set(map(fold_name, given)) <= set(map(fold_name, current))
    return bool(given == current)


def _exact_bytes(paths: list[Path]) -> dict[Path, str]:
    """Keep git from changing these deps' line ends on Windows, which would make DVC rerun the stages."""
    patterns = [
        "/"
        + re.sub(r"([*?\[\\])", r"\\\1", path.as_posix()).replace(" ", "[[:space:]]")
        + "/**" * (not path.suffix)
        for path in paths
        if not path.is_absolute() and ".." not in path.parts
    ]
    return _with_lines(Path(".gitattributes"), [f"{pattern} -text" for pattern in patterns])


def _with_lines(path: Path, lines: list[str]) -> dict[Path, str]:
    old = _text(path)
    new = "".join(f"{line}\n" for line in lines if line not in old.splitlines())
    return {path: old + "\n" * (old[-1:] not in ("", "\n")) + new} if new else {}


def _additions(layout: RepoLayout, names: tuple[str, ...], params: str) -> dict[Path, str]:
    stages = _text(DVC_FILE)
    for key, entries in dvc_file(layout, names).items():
        stages = append_entries(stages, key, dump_yaml(entries), str(DVC_FILE))
    under = NAMESPACE if layout.shared_params else None
    texts = {
        DVC_FILE: stages,
        PARAMS_FILE: append_entries(_text(PARAMS_FILE), under, params, str(PARAMS_FILE)),
    }
    # DVC ignores an output only once its stage succeeds, and a failed one leaves rows in failures.csv.
    ignore = Path(layout.artifacts, ".gitignore")
    folders = (*names, ".steelyard-*.partial")  # the last is what a killed stage leaves
    lines = [f"/{name}" for name in folders if not is_ignored(ignore.with_name(name) / "file")]
    return texts | _with_lines(ignore, lines)


def _text(path: Path) -> str:
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"Cannot read {path} as UTF-8 text: {error}") from error


def _mapping(path: Path) -> dict[str, Any]:
    tree = load_yaml(_text(path), str(path)) or {}
    if not isinstance(tree, dict) or (path == DVC_FILE and not isinstance(tree.get("stages") or {}, dict)):
        raise SettingsError(f"{path} is not made of `name: value` lines, as DVC needs. Fix it first.")
    return tree


def _portable(settings: Settings) -> Settings:
    """Rewrite paths so that they work in any clone: relative inside the repository, and absolute outside."""

    def placed(text: str | None) -> str | None:
        if text is None or isinstance(as_location(text), Url):
            return text
        path = Path(os.path.normpath(Path(text).absolute().parent.resolve() / Path(text).name))
        return Path(os.path.relpath(path) if path.is_relative_to(git_root()) else path).as_posix()

    check_no_secret_paths(settings)
    schema = settings.validate.schema
    if schema and schema.startswith(str(file_behind(schema))):
        schema = placed(schema)
    settings = settings.changed(
        schema=schema, **{name: placed(settings.flat()[name]) for name in PATHS if name != "schema"}
    )
    if found := re.search(r'[^"\s]*\$\{[^"\s]*', inline_yaml(asdict(settings))):
        raise SettingsError(f"`dvc exp run -S` would take the ${{ in {found[0]!r} for a variable. Rename it.")
    return settings


def _is_untracked(path: Path, outputs: Iterable[Path]) -> bool:
    whole = Path(os.path.normpath(path.absolute()))
    inside = whole.is_relative_to(dvc_root() or Path.cwd())
    return inside and not is_in_git(path) and not any(_overlap(whole, output) for output in outputs)


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _taken(path: Path, others: Iterable[Path]) -> bool:
    blocked = os.path.lexists(path) or path.parent.is_file()
    return blocked or any(_overlap(path.absolute(), other.absolute()) for other in others)


def _artifacts(names: tuple[str, ...], outputs: list[Path], tables: list[Path]) -> str:
    """Choose an artifacts folder that nothing else uses, as DVC deletes a stage's outputs before it runs."""
    for root in (RepoLayout.artifacts, PREFIX + RepoLayout.artifacts):
        if not any(_taken(Path(root, name), [*outputs, *tables]) for name in names):
            return root
    raise SettingsError(f"The folders {RepoLayout.artifacts} and {root} are both in use. Run init elsewhere.")


def _avoid_name_clashes(layout: RepoLayout, names: tuple[str, ...], existing: dict[str, Any]) -> RepoLayout:
    for candidate in (layout, replace(layout, prefix=PREFIX)):
        added = dvc_file(candidate, names)
        if not (clashes := [key for key in added if _titles(added[key]) & _titles(existing.get(key))]):
            return candidate
    raise SettingsError(
        f"{DVC_FILE} has {clashes[0]} named like Steelyard's. Rename them, or run init elsewhere."
    )


def _titles(entries: Any) -> set[str]:
    if isinstance(entries, list):
        return {title for entry in entries if isinstance(entry, dict) for title in entry}
    return set(entries) if isinstance(entries, dict) else set()


def _unused_path(folder: Path, like: Location, suffix: str) -> Path:
    """A new file named after another, using only characters that mean nothing to a shell or to DVC."""
    stem = re.sub(r"[^\w-]+", "-", like.name.partition(".")[0]).strip("-") or "table"
    paths = (folder / f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def _model_deps(settings: Settings, train: bool) -> dict[str, list[str]]:
    """The files of the user's own models, by the stage that reads them. A wrong model is refused here."""
    deps = {}
    for stage in ("oversample", "train") if train else ("oversample",):
        for model in models_of(stage, settings):
            if model not in MODELS[:4]:
                from ...modeling.models import ModelSpec

                ModelSpec.of(model)
        deps[stage] = [path.as_posix() for path in model_files(stage, settings)]
    return deps
