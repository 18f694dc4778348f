"""Settings: their one definition, how values are checked, and the files that they come from."""

from crawler.config.settings import DEFINITIONS, Given, Keep, Settings, check

__all__ = ["DEFINITIONS", "Given", "Keep", "Settings", "check"]
