"""HTML that came as an asset, and becomes a page when a link leads to it too.

Like any page, it needs room under the limits on pages. Until there is some, it stays saved as an asset.
"""

from crawler.model import Target
from crawler.policy.budget import PageBudget
from crawler.store.rows import Row, Rows

_SOME_WAIT = "late_pages_wait"  # in the meta table, so that no other crawl has to look for them


class LatePages:
    def __init__(self, rows: Rows, budget: PageBudget) -> None:
        self._rows = rows
        self._budget = budget

    def take_room(self, target: Target) -> bool:
        """False if there is none, and it must wait for `revive`."""
        if target.roles.frame:
            return True
        if self._budget.lacking_room(target):
            self._rows.database.set(_SOME_WAIT, True)
            return False
        self._budget.spend(target.url)
        return True

    def consider(self, row: Row) -> None:
        """For a saved row that has been met in a new way."""
        is_due = row.roles.shown and self._rows.is_html_asset(row.id)
        if is_due and self.take_room(Target(row.id, row.url, roles=row.roles)):
            self._rows.make_page(row)

    def revive(self) -> None:
        if self._rows.database.get(_SOME_WAIT):
            self._rows.database.set(_SOME_WAIT, False)
            for id in self._rows.ids_of_html_assets():
                self.consider(self._rows.get(id))
