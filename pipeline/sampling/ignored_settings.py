"""Find settings that have no effect, such as `k` with a method that uses no neighbours."""

from ..settings import Settings

USED_BY = {
    "k": ("smote", "akn-random-smote", "borderline-smote", "adasyn", "svm-smote", "kmeans-smote", "prowsyn"),
    "clusters": ("akn-random-smote", "kmeans-smote"),
    "sigma": ("normal-smote",),
    "bandwidth": ("kernel",),
}


def ignored_settings(settings: Settings) -> dict[str, str]:
    """The settings of `oversample` and `clean` that were changed to no effect, each with the reason."""
    method = settings.oversample.method
    clean = settings.clean
    causes = {}
    if method != "auto":
        causes = {name: f"method {method}" for name, users in USED_BY.items() if method not in users}
    if settings.oversample.counts is not None:
        causes["ratio"] = "counts"
    if method == "none":
        causes |= dict.fromkeys(("ratio", "counts", "learn_rules"), "method none")
    if clean.rule in ("tomek", "oss", "cnn"):
        causes["neighbours"] = f"rule {clean.rule}"
    if clean.undersample is None:
        causes["undersampler"] = "undersample unset"
    if clean.overlap == "off":
        causes |= dict.fromkeys(("rule", "neighbours", "max_deleted", "exact"), "overlap off")
    now = settings.flat()
    default = Settings().flat()
    return {name: cause for name, cause in causes.items() if now[name] != default[name]}


def ignored_notes(settings: Settings) -> list[str]:
    """A note for the user on each ignored setting."""
    return [
        f"The setting {name} has no effect with {cause}."
        for name, cause in ignored_settings(settings).items()
    ]


def effective_settings(settings: Settings) -> Settings:
    """Reset the ignored settings to their defaults, so that settings with equal results compare equal."""
    default = Settings().flat()
    return settings.changed(**{name: default[name] for name in ignored_settings(settings)})
