"""What may be fetched next, and what each answer changes."""

from crawler.frontier.frontier import Frontier

__all__ = ["Frontier"]
