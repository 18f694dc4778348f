"""The errors that reach a user. Each message names the cause; a page's own failure is a value, not one of these."""


class CrawlerError(Exception):
    """The job could not run, or could not go on. If a URL is the cause, `url` is that, and `status` its answer."""

    exit_code = 1

    def __init__(self, *message: object, url: str | None = None, status: int | None = None) -> None:
        super().__init__(*message)
        self.url = url
        self.status = status


class ConfigError(CrawlerError):
    """A bad flag, setting or config file."""

    exit_code = 2


class BadUrl(ConfigError, ValueError):
    """What was typed is no web address. Whoever knows where it was typed may catch it, and say so."""


class FolderError(CrawlerError):
    """The crawl folder is in use, damaged, someone else's, or cannot be written."""


class DamagedFile(FolderError):
    """A saved file is missing, or is not what was served."""


class LoginError(CrawlerError):
    """The form login did not work."""
