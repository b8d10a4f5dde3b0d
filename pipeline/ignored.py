"""Settings that have no effect under the others, such as `k` with a method that has no neighbours."""

from dataclasses import asdict

from .settings import Settings

USED_BY = {
    "k": ("smote", "akn-random-smote", "borderline-smote", "adasyn", "svm-smote", "kmeans-smote", "prowsyn"),
    "clusters": ("akn-random-smote", "kmeans-smote"),
    "sigma": ("normal-smote",),
    "bandwidth": ("kernel",),
}


def ignored(settings: Settings) -> dict[str, str]:
    """The settings of `oversample` and `clean` that were changed to no effect, each with the cause."""
    method, clean, causes = settings.oversample.method, settings.clean, {}
    if method != "auto":
        causes = {name: f"method {method}" for name, users in USED_BY.items() if method not in users}
    if settings.oversample.counts is not None:
        causes["ratio"] = "counts"
    if method == "none":
        causes |= dict.fromkeys(("ratio", "counts", "learn_rules"), "method none")
    if clean.rule == "tomek":
        causes["neighbours"] = "rule tomek"
    if clean.overlap == "off":
        causes |= dict.fromkeys(("rule", "neighbours", "max_deleted"), "overlap off")
    now, default = (asdict(one.oversample) | asdict(one.clean) for one in (settings, Settings()))
    return {name: cause for name, cause in causes.items() if now[name] != default[name]}


def ignored_notes(settings: Settings) -> list[str]:
    return [f"The setting {name} has no effect with {cause}." for name, cause in ignored(settings).items()]


def effective(settings: Settings) -> Settings:
    """The settings with each ignored one at its default, so that those with equal results are equal."""
    default = asdict(Settings().oversample) | asdict(Settings().clean)
    return settings.changed(**{name: default[name] for name in ignored(settings)})
