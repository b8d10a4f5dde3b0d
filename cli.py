"""`python cli.py ...` runs the checkout's own code as the `steelyard` command."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

# `pipeline/` installs as `steelyard`. Loading it under that name keeps compiled caches and workers in step.
spec = spec_from_file_location("steelyard", Path(__file__).parent / "pipeline" / "__init__.py")
assert spec
assert spec.loader
sys.modules["steelyard"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["steelyard"])

if __name__ == "__main__":
    from steelyard.cli import main

    main()
