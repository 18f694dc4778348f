"""Fetching the links that wait for evidence in waves, as `policy.views` has it.

A link waits in its row. When there is nothing else to fetch, and every answer is believed, the pages that came since
the last wave are read back from the folder in a fixed order. Then the next wave is chosen. So neither the order of
the answers nor a kill changes what is fetched, and a page that is retracted is simply read again.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from crawler.frontier.graph import Graph
from crawler.model import ASSET, LINK, Decision, Reason, State, Target, Visit
from crawler.policy import news, shapes
from crawler.policy.admission import Admission
from crawler.policy.shapes import Address, Shape, Tie
from crawler.policy.views import BEACON_SAMPLE, SHARED_LABEL, Group, Link, Stage, casts_doubt, is_beacon, waits
from crawler.store.evidence import Evidence
from crawler.store.rows import Row, Rows
from crawler.urls import matches, url_key


class Shown(NamedTuple):
    """What a saved body shows."""

    digest: bytes
    blocks: list[str] | None  # None unless it is text
    is_page: bool = False
    is_archive: bool = False
    labels: dict[str, list[str]] = {}
    says_noindex: bool = False


ReadShown = Callable[[int], Shown | None]

_READ_AT_ONCE = 50  # then the event loop gets a turn
_RECALLED = 5000  # pages that an earlier run read
_STEPS_CREDITED = 3


class Views:
    def __init__(self, rows: Rows, graph: Graph, admission: Admission, read_shown: ReadShown) -> None:
        settings = admission.settings
        self._rows = rows
        self._graph = graph
        self._admission = admission
        self._read_shown = read_shown
        self._wants_views = settings.views
        self._wanted = [*settings.release, *(rule["url"] for rule in settings.extract if rule["url"])]
        self._evidence = Evidence(rows)
        self._beacons: set[str] = set()
        self._memory: news.Memory | None = None
        self._round: Iterator[None] | None = None

    # While the crawl runs

    def refusal(self, target: Target) -> Decision | None:
        """A picture that only counts visits is asked for a few times, and not once for each page."""
        address, has_query, _ = target.url.partition("?")
        if not has_query or target.roles != ASSET or target.copy or self._wants_views or self._is_wanted(target):
            return None
        if address not in self._beacons and is_beacon(self._evidence.answers_at(address, BEACON_SAMPLE)):
            self._beacons.add(address)
        return Decision(State.SKIPPED, Reason.VIEW, f"{address}?*") if address in self._beacons else None

    def is_sample(self, target: Target) -> bool:
        """Whether it is fetched on suspicion of being a view, and so is likely to say what other pages do."""
        link = self._evidence.link(target.id) if waits(target) else None
        return bool(link and link.group and Tie.CHAIN not in link.tie and not link.is_named)

    def holds_back(self, target: Target) -> bool:
        """For a row whose turn has come. If so, it now waits for a wave."""
        if not self._must_wait(target):
            return False
        link = self._evidence.link(target.id)
        if link and link.stage >= Stage.CHOSEN:
            return False
        self._evidence.wait(target.id)
        return True

    def _must_wait(self, target: Target) -> bool:
        """Not where a redirect leads, nor what has answered before."""
        if not waits(target) or target.hops or target.copy or target.last_status:
            return False
        return not self._is_wanted(target)

    def _is_wanted(self, target: Target) -> bool:
        return any(matches(pattern, target.url) for pattern in self._wanted)

    def observe(self, target: Target, visit: Visit) -> bool:
        """For any answer that is committed. Gives whether its links must wait until it has been read."""
        if target.call or not target.roles.shown or (target.copy and not visit.facts):
            return False
        links = visit.facts.urls(LINK) if visit.facts else []
        is_in_doubt = casts_doubt(target, links)
        if is_in_doubt or (target.roles.entry and links):
            self._evidence.note_answer(target.id, target.url, casts_doubt=is_in_doubt, is_settled=bool(target.copy))
        return is_in_doubt

    # When it has nothing else to do

    @property
    def is_reading(self) -> bool:
        """Whether `sample` has more to do before the next wave."""
        return self._round is not None

    def sample(self) -> None:
        self._round = self._round or self._make_wave()
        if len(list(islice(self._round, _READ_AT_ONCE))) < _READ_AT_ONCE:
            self._round = None

    def _make_wave(self) -> Iterator[None]:
        evidence = self._evidence
        if self._free_the_plain():
            return
        while unread := evidence.unread(10_000):
            for id in unread:
                yield from self._read(id)
        for id in evidence.waiting():
            yield from self._offer_by_referrer(id)
        while (rank := evidence.lowest_rank()) is not None and not self._choose(rank):
            pass
        for id in evidence.waiting():
            if (link := evidence.link(id)) and (group := evidence.group_of(link)):
                self._rows.refuse(id, group.refusal)

    def _free_the_plain(self) -> bool:
        """Those that need not have waited, had another way to them been found first."""
        evidence, freed = self._evidence, False
        if next(evidence.waiting(), None) is None and evidence.lowest_rank() is None:
            return False
        for id in evidence.linked_from_plain_pages():
            evidence.lift_doubt(id)
            if not self._must_wait(self._rows.target(id)[0]):
                self._graph.requeue(id)
                freed = True
        for id in evidence.waiting():
            target = self._rows.target(id)[0]
            if refusal := self._admission.refusal(target):
                self._rows.refuse(id, refusal)
            elif not self._must_wait(target):
                self._graph.requeue(id)
                freed = True
        return freed

    # Judging a page

    def _read(self, id: int) -> Iterator[None]:
        evidence, row = self._evidence, self._rows.get(id)
        link = evidence.link(id)
        if link is None or link.stage is not Stage.UNREAD:
            return
        if row.state == State.REDIRECTED and self._hand_on(link):
            return
        offered = evidence.undecided_links_of(id) if row.state == State.SAVED else []
        if link.is_settled:
            link.stage = Stage.READ
            evidence.save(link)
            if (offered := [each for each in offered if not evidence.link(each.id)]) and (
                shown := self._read_shown(id)
            ):
                self._offer_all(link, row.url, offered, shown.labels)
            yield
            return
        if not self._is_worth_reading(link, offered):
            link.steps = 0
            self._pass(link)
            return
        yield from self._recall()
        was_find, link.stage = link.is_find, Stage.READ
        shown = self._read_shown(id) if row.state == State.SAVED else None
        if shown:
            self._learn(link, row.url, shown)
        else:
            link.is_repeat = row.state != State.FAILED
        evidence.save(link)
        if not was_find:
            self._note(link)
        self._mark(link)
        if link.is_find and not was_find:
            self._credit_the_way_to(link)
        self._offer_all(link, row.url, offered, shown.labels if shown else {})
        yield

    def _pass(self, link: Link) -> None:
        link.stage = Stage.PASSED
        if group := self._evidence.group_of(link):
            group.charge(link, 0)
            self._evidence.save_group(group)
        self._evidence.save(link)

    def _is_worth_reading(self, link: Link, offered: list[Row]) -> bool:
        """Not content that a find named, unless it links to something that waits for its word."""
        if group := self._evidence.group_of(link):
            may_be_view = link.is_view or (link.rank and not group.is_proven)
            if may_be_view or not (link.is_named and link.is_near):
                return True
        return any(not (other := self._evidence.link(row.id)) or self._may_improve(other) for row in offered)

    def _may_improve(self, link: Link) -> bool:
        return link.stage is Stage.LEFT_OUT and not (link.is_near and Tie.ABOUT in link.tie)

    def _hand_on(self, link: Link) -> bool:
        """A redirect stands for the page that it leads to, unless that has a place of its own."""
        evidence, end = self._evidence, self._rows.get(self._rows.chain(link.id)[-1])
        theirs = evidence.link(end.id)
        if evidence.is_undecided(end.id):
            self._take(theirs or Link(end.id, Stage.CHOSEN, shapes.turn_of(end.url)))
        elif end.hops and theirs and theirs.group is None and theirs.stage is Stage.UNREAD and end.id != link.id:
            theirs.group, theirs.page, theirs.steps = link.group, link.page, link.steps
            theirs.is_named, theirs.is_near = link.is_named, link.is_near
            if Address.of(end.url).pairs:
                theirs.tie, theirs.rank = link.tie, link.rank
            evidence.save(theirs)
            self._pass(link)
            return True
        return False

    def _recall(self) -> Iterator[None]:
        """The memory is not stored, but made anew from the pages that earlier runs read."""
        if self._memory is None:
            self._memory = news.Memory()
            for id in self._evidence.latest_read(_RECALLED):
                if (link := self._evidence.link(id)) and (shown := self._read_shown(id)):
                    self._learn(link, self._rows.get(id).url, shown)
                yield

    def _learn(self, link: Link, url: str, shown: Shown) -> None:
        memory, blocks = self._memory, shown.blocks or []
        assert memory
        has_new_bytes, words = memory.learn(shown.digest), memory.learn_text(blocks, url)
        if shown.is_page:
            figures = news.figures_of(blocks, url)
            is_series = link.tie & (Tie.CHAIN | Tie.PAGING) and Tie.REWORDED not in link.tie
            do_figures_count = is_series or len(figures) > sum(map(str.isalpha, " ".join(blocks).split()))
            has_new_figures = memory.learn_figures(figures) and do_figures_count
            new_pictures = list(filter(memory.learn, self._evidence.pictures_of(link.id)))
            link.note(words, bool(has_new_figures or new_pictures))
            link.is_repeat = not memory.learn("\n".join(sorted(blocks))) and not link.news
            if link.rank and Tie.ABOUT not in link.tie:
                link.tie |= self._late_tie(Address.of(url), shown)
            if shown.says_noindex:
                link.note_noindex(self._evidence.link(link.page) if link.page else None)
            return
        all_words = len(news.words_of(" ".join(blocks)))
        is_new = (
            2 * words >= all_words if all_words or not blocks else memory.learn_figures(news.figures_of(blocks, url))
        )
        is_format_of_page = link.is_beside_its_page and self._is_saved(url.partition("?")[0].rpartition(".")[0])
        link.note(0, has_new_bytes and is_new and not (is_format_of_page or shown.is_archive))
        link.is_repeat = not has_new_bytes
        if shown.says_noindex:
            link.note_noindex(self._evidence.link(link.page) if link.page else None)

    def _late_tie(self, address: Address, shown: Shown) -> Tie:
        """What its own link did not show: its path is a page too, or its query is one that varies other pages."""
        if shapes.is_about_a_saved_page(address, self._is_saved):
            return shapes.tie_of_query(address.pairs[address.is_script :])
        varies_others = shown.says_noindex and any(map(self._evidence.has_label, shapes.choices_in(address.pairs)))
        return Tie.ABOUT | Tie.REWORDED if varies_others else Tie(0)

    def _note(self, link: Link) -> None:
        if group := self._evidence.group_of(link):
            group.note(link)
            self._evidence.save(link)
            self._evidence.save_group(group)

    def _mark(self, link: Link) -> None:
        group = self._evidence.group_of(link)
        if group:
            self._evidence.mark_view(link.id, group.pattern if link.is_view else None)

    def _credit_the_way_to(self, find: Link) -> None:
        """A page that was the way to content is a find too, and its links are offered again as such."""
        link: Link | None = find
        for _ in range(_STEPS_CREDITED if not find.is_view else 0):
            link = self._evidence.link(link.page) if link and link.page else None
            if link is None or link.is_find:
                return
            link.steps, link.stage = 0, Stage.UNREAD
            self._evidence.save(link)
            self._note(link)

    # Offering its links

    def _offer_all(self, page: Link, url: str, rows: list[Row], labels: dict[str, list[str]]) -> None:
        here = Address.of(url)
        links = []
        for row in rows:
            address, names = Address.of(row.url), labels.get(url_key(row.url), [])
            tie = shapes.tie_of(address, here, page.tie, names[0] if names else "", self._is_saved)
            links.append((row, address, names, tie, shapes.shape_of(address, here, tie)))
        shown = Counter((shape, *names[:1]) for _, _, names, _, shape in links)
        kinds = Counter(shape for shape, *_ in shown)
        for row, address, names, tie, shape in links:
            # A list may say "Download" on each row. Views come one of a kind to a page, or vary the page itself.
            is_listed = bool(names) and kinds[shape] == 1 and shown[shape, names[0]] > 1
            is_bare_folder = Tie.BELOW in tie and shown[shape, *names[:1]] == len(labels)  # it links to nothing else
            is_content = page.is_trusted if is_bare_folder else page.is_find
            is_listed &= is_content and not page.is_view and (Tie.ABOUT not in tie or Tie.BELOW in tie)
            link = Link(row.id, Stage.LEFT_OUT, shapes.turn_of(row.url), shapes.rank_of(address, tie), None, page.id)
            link.tie, link.is_named, link.is_near, link.steps = tie, is_listed, page.is_trusted, page.steps + 1
            if Tie.ABOUT in tie and address.pairs:
                added = [pair for pair in address.pairs[address.is_script :] if pair not in here.pairs]
                self._evidence.add_labels(shapes.choices_in(added), row.id)
            self._offer(link, page, row.url, shape, names, shapes.pattern_of(address, here, tie))

    def _offer(self, link: Link, page: Link, url: str, shape: Shape, labels: list[str], pattern: str) -> None:
        evidence, earlier = self._evidence, self._evidence.link(link.id)
        if earlier and earlier.stage is not Stage.LEFT_OUT:
            return
        shared_label = self._weigh_labels(link, url, shape, labels, is_new=earlier is None)
        is_owed = link.is_owed(page, wants_views=self._wants_views)
        if earlier and not is_owed and (link.steps, not link.is_near) >= (earlier.steps, not earlier.is_near):
            return
        tie = link.tie & (Tie.ABOUT | Tie.BELOW | Tie.REWORDED | Tie.CHAIN)
        group = evidence.group_for((*shape, int(tie), shared_label), pattern, tie)
        refusal = group.refusal
        group.pattern = shapes.widened(group.pattern, pattern)
        group.take_in(link, url)
        link.group, link.stage = group.id, Stage.OWED if is_owed and not group.is_capped else Stage.LEFT_OUT
        evidence.save(link)
        evidence.save_group(group)
        if group.refusal != refusal:
            evidence.restate_refusal(group)

    def _weigh_labels(self, link: Link, url: str, shape: Shape, labels: list[str], *, is_new: bool) -> str:
        """Note whether the link is named. Gives its label if that is common enough to make a group."""
        if Tie.CHAIN in link.tie:
            return ""
        numbers = filter(str.isdecimal, (label.rpartition(" ")[2] for label in labels))
        if not link.rank and Address.of(url).name in numbers:  # each table has a row 7, and each long post a page 2
            link.is_named = True
            return ""
        shared, is_below = "", Tie.BELOW in link.tie
        for label in map(shapes.without_ids, labels):
            if Tie.ABOUT in link.tie and "://" in label:  # its own address, which names nothing
                continue
            # A file's name is on the links to its log and its diffs too.
            names = {label, label.rpartition("/")[2]} if not is_below else ()
            is_borrowed = any(self._evidence.has_label((shape.section, shape.ending, "", True, each)) for each in names)
            if Tie.ABOUT in link.tie and link.rank:  # "Revision 7" and "Revision 8" are one label
                label = " ".join(news.words_of(label))
            first, count = self._evidence.count_label((*shape[:-1], is_below, label), link.id, is_new_link=is_new)
            link.is_named |= first == link.id and not is_borrowed
            if count >= SHARED_LABEL and not link.is_named:
                shared = shared or label
                if count == SHARED_LABEL and is_new:
                    self._unname(first)
        link.is_named &= not (Tie.BELOW in link.tie and shapes.is_growing(Address.of(url)))
        return shared

    def _unname(self, id: int) -> None:
        """The first of its kind only seemed to have a name."""
        if (link := self._evidence.link(id)) and link.is_named:
            link.is_named = False
            if link.stage is Stage.PASSED:
                link.stage, link.steps = Stage.UNREAD, 1
            self._evidence.save(link)
            if link.stage is Stage.READ:
                self._mark(link)

    def _offer_by_referrer(self, id: int) -> Iterator[None]:
        """For a row that no page has offered: one that an earlier release met, or that new settings take in."""
        evidence, row = self._evidence, self._rows.get(id)
        link = evidence.link(id)
        if link and link.stage is Stage.LEFT_OUT and self._wants_views and link.steps <= 2:
            link.stage = Stage.OWED
            evidence.save(link)
        if link is None and row.referrer:
            evidence.note_answer(row.referrer, self._rows.get(row.referrer).url, casts_doubt=True, is_settled=True)
            yield from self._read(row.referrer)
        if evidence.link(id) is None:
            self._take(Link(id, Stage.CHOSEN, shapes.turn_of(row.url)))

    def _is_saved(self, url: str) -> bool:
        row = self._rows.find(url_key(url))
        return row is not None and row.state == State.SAVED

    # Choosing a wave

    def _choose(self, rank: int) -> bool:
        """False if it has come to nothing, as other rules have refused those links since."""
        evidence = self._evidence
        chosen = evidence.owed(rank)
        groups: list[Group] = [] if chosen else evidence.groups_at(rank)
        for group in groups:
            chosen += evidence.left_out(group, group.wave)
        taken = [self._take(link) for link in filter(None, map(evidence.link, chosen))]
        for group in groups:  # its links may all have moved to other groups
            evidence.save_group(evidence.group(group.id) or group)
        return any(taken)

    def _take(self, link: Link) -> bool:
        evidence, is_undecided = self._evidence, self._evidence.is_undecided(link.id)
        link.stage = Stage.CHOSEN
        evidence.save(link)
        if is_undecided:
            self._graph.requeue(link.id)
        if group := evidence.group_of(link):
            group.fetched += is_undecided
            group.charge(link, is_undecided)
            evidence.save(link)
            evidence.save_group(group)
        return is_undecided
