"""Running a spider's file, and finding the Spider in it."""

import os
import sys
from pathlib import Path
from types import ModuleType

from crawler.errors import ConfigError
from crawler.spider.base import Spider

_MODULE = "crawler_spider_file"


def spider_in(path: str) -> type[Spider]:
    names = vars(_run(Path(path)))
    classes = list(dict.fromkeys(each for each in names.values() if isinstance(each, type)))
    spiders = [each for each in classes if issubclass(each, Spider) and each is not Spider]
    spiders = [each for each in spiders if each.__module__ == _MODULE] or spiders
    leaves = [each for each in spiders if not any(each in other.__mro__[1:] for other in spiders)]
    if len(leaves) > 1:
        raise ConfigError(f"{path} holds several spiders ({', '.join(each.__name__ for each in leaves)}); keep one")
    if not leaves:
        scrapy = any(base.__module__.startswith("scrapy.") for each in classes for base in each.__mro__)
        hint = "; for a Scrapy spider, the file must import scrapy, and not crawler" if scrapy else ""
        raise ConfigError(f"{path} holds no class that extends crawler.Spider{hint}")
    return leaves[0]


def _run(path: Path) -> ModuleType:
    """The file may import its neighbours.

    Afterwards they are all taken out of sys.modules. So two projects can each have an items.py, an edit
    shows in the next crawl, and cloudpickle sends their code to machines that lack the files.
    """
    module = ModuleType(_MODULE)
    module.__file__ = str(path)
    folder, before = str(path.parent), set(sys.modules)
    sys.modules[_MODULE] = module
    sys.path.insert(0, folder)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        sys.path.remove(folder)
        for name in set(sys.modules) - before:
            if name == _MODULE or _is_neighbour(name, folder):
                del sys.modules[name]
    return module


def _is_neighbour(name: str, folder: str) -> bool:
    package = name.partition(".")[0]
    home = os.path.join(folder, package)
    file = getattr(sys.modules[name], "__file__", None) or ""
    return package != "crawler" and (file == home + ".py" or file.startswith(home + os.sep))
