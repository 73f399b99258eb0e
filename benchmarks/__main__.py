"""`python -m benchmarks [study ...]`. A study is a module in `studies/` with a `run` function."""

import importlib
import pkgutil
import sys

from benchmarks import studies

if __name__ == "__main__":
    for name in sys.argv[1:] or [module.name for module in pkgutil.iter_modules(studies.__path__)]:
        for section in importlib.import_module(f"{studies.__name__}.{name}").run():
            print(section.markdown(), flush=True)
