import argparse
import compileall
import os
import platform
import warnings
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import steelyard
from steelyard._utils.threads import cores

SUITES = {
    "speed": "search, overlap deletion, SMOTE and whole commands against their peers",
    "everyday": "the default on small and middling tables, serving one row, compare and dvc repro",
    "interfaces": "each feature through Python, the command line and dvc repro, small and large",
    "catalogue": "the other rules and the undersamplers against imbalanced-learn",
    "methods": "each oversampler and cleaner against imbalanced-learn or smote_variants",
    "scale": "time and peak memory at ten times the rows, and on other shapes",
    "cluster": "the dask engine: memory, growth, workers",
    "realism": "detection, LightGBM and a forest, against SMOTE and MGS-GRF (needs --tables)",
    "quality": "cross-validated scores over the binary tables (needs --tables; not run unless named)",
    "brier": "BalancedClassifier's Brier score over the same (needs --tables; not run unless named)",
    "advice": "the cost of following compare, against SMOTE and a tuned threshold (needs --tables; by name)",
    "drift": "diff against Evidently: false alarms, planted faults, time (needs --tables; by name)",
    "ensembles": "several draws against imbalanced-learn's ensembles (needs --tables; by name)",
    "papers": "Wang's and Xie's experiments (needs --tables; not run unless named)",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        epilog="suites:\n" + "\n".join(f"  {name:12}{text}" for name, text in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", default=[])
    parser.add_argument(
        "--tables", type=Path, default=os.environ.get("STEELYARD_TABLES"), help="public tables"
    )
    parser.add_argument("--only", default="", help="run only the jobs with this in their name")
    options = parser.parse_args()
    options.suites = options.suites or list(SUITES)[: 8 if options.tables else 7]
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    if not options.tables and set(list(SUITES)[7:]) & set(options.suites):
        parser.error("name the folder of public tables with --tables or STEELYARD_TABLES")

    os.environ["OMP_NUM_THREADS"] = str(cores())  # scikit-learn may otherwise count fewer cores than we do
    os.environ["DVC_NO_ANALYTICS"] = "1"
    warnings.simplefilter("ignore")
    compileall.compile_dir(Path(steelyard.__file__).parent, quiet=1)
    packages = ("steelyard", "numpy", "pandas", "scikit-learn", "imbalanced-learn")
    print(
        f"{cores()} cores, Python {platform.python_version()},",
        ", ".join(f"{p} {version(p)}" for p in packages),
    )
    for suite in options.suites:
        import_module(f"benchmarks.{suite}").main(options.tables, options.only)
