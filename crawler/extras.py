"""Features whose libraries are not in the base install."""

from importlib.util import find_spec

from crawler.errors import ConfigError


def require(module: str, extra: str, feature: str, requirement: str = "") -> None:
    if find_spec(module) is None:
        how = f"pip install {requirement or module}"
        raise ConfigError(f"{feature} needs the extra site-crawler[{extra}]. To add it: {how}")
