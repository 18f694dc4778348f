"""Features whose libraries are not in the base install."""

import os
import shlex
import sys
from importlib.util import find_spec

from crawler.errors import ConfigError


def require(module: str, extra: str, feature: str, requirement: str = "") -> None:
    if find_spec(module) is None:
        how = install_command(requirement or module)
        raise ConfigError(f"{feature} needs the extra site-crawler[{extra}]. To add it: {how}")


def install_command(requirement: str) -> str:
    """For this program's own environment. If it was installed as a tool, a plain `pip` would reach another."""
    if os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        return shlex.join(["pipx", "inject", os.path.basename(sys.prefix), requirement])
    if find_spec("pip") is None:
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, requirement])
    return shlex.join([sys.executable, "-m", "pip", "install", requirement])
