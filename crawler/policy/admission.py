"""Which URLs are requested. The first of `RULES` that objects refuses a URL, and is recorded with it.

Everything else that must know about refusals reads that table too: which settings make a resume judge URLs again,
what a second link to a URL can change, and which flag the commands advise.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from crawler import limits
from crawler.config import Settings
from crawler.model import GUESS, Decision, Reason, Sign, State, Target
from crawler.policy.actions import Actions, binds
from crawler.policy.budget import PageBudget
from crawler.policy.decide import unless_guessed
from crawler.policy.robots import Robots
from crawler.policy.scope import Place, Scope
from crawler.policy.tokens import lacks_token
from crawler.policy.traps import Traps
from crawler.urls import matches


class When(Enum):
    MET = auto()  # as soon as the URL is met, so meeting it in another way can lift the refusal
    TURN = auto()  # once its turn has come
    ANSWER = auto()  # by its answer


class Candidate(NamedTuple):
    """A URL, with what several rules ask about it."""

    target: Target
    place: Place
    is_part: bool  # of a page or of the site's map, and so spared by `include` and a prefix


Objection = bool | str  # text is the refusal's detail


class Rule(NamedTuple):
    reason: Reason
    settings: tuple[str, ...]  # that it depends on; the first is the one to show
    remedy: str = ""  # the flag that lifts it
    when: When = When.MET
    objects: Callable[["Admission", Candidate], Objection] | None = None
    is_on: Callable[[Settings], object] = lambda settings: True
    spares_entries: bool = True

    @property
    def advice(self) -> str:
        """The remedy, with its condition."""
        return f"{self.remedy}, if the site is your own," if "ignore_robots" in self.settings else self.remedy


def _too_long(admission: "Admission", url: Candidate) -> Objection:
    return len(url.target.url) > limits.URL_LENGTH


def _excluded(admission: "Admission", url: Candidate) -> Objection:
    return next((pattern for pattern in admission.settings.exclude if matches(pattern, url.target.url)), False)


def _action(admission: "Admission", url: Candidate) -> Objection:
    actions, address = admission.actions, url.target.url
    sign = _sign_of(actions, url.target)
    return sign if sign and (not actions.is_released(address) or lacks_token(address)) else False


def _sign_of(actions: Actions, target: Target) -> Sign | None:
    met, url = target.met, target.url
    if met.named:
        return None
    if met.asset or met.frame or met.sitemap:
        return actions.of_loaded(url)
    # A token that only a click would make one was marked where its link was read.
    sign = actions.of_url(url, clicked=False)
    if sign or not met.marks:
        return sign
    return next((mark for mark in Sign if mark in met.marks and (binds(mark, url) or not met.followed)), None)


def _only_an_asset(admission: "Admission", url: Candidate) -> Objection:
    return url.target.met.asset and not url.is_part and not url.target.met.followed


def _asset_elsewhere(admission: "Admission", url: Candidate) -> Objection:
    return url.place is Place.OFF_SITE and url.is_part and url.target.met.asset


def _elsewhere(admission: "Admission", url: Candidate) -> Objection:
    return url.place is Place.OFF_SITE and not (url.is_part and url.target.met.asset)


def _outside_prefix(admission: "Admission", url: Candidate) -> Objection:
    if url.place is not Place.OUTSIDE_PREFIX or url.is_part:
        return False
    prefixes = admission.scope.prefixes_at(url.target.url)
    return ", ".join(sorted(prefixes)) if len(prefixes) <= 5 else True


def _not_included(admission: "Admission", url: Candidate) -> Objection:
    return not url.is_part and not any(matches(pattern, url.target.url) for pattern in admission.settings.include)


def _nofollow(admission: "Admission", url: Candidate) -> Objection:
    return url.target.met.nofollow and not url.target.met.followed and not url.is_part


def _too_deep(admission: "Admission", url: Candidate) -> Objection:
    most, met = admission.settings.max_depth or 0, url.target.met
    is_too_deep = url.target.depth > most or met == GUESS  # all that a sitemap lists would be
    return is_too_deep and not (url.is_part and met.embedded) and str(most)


def _too_many(admission: "Admission", url: Candidate) -> Objection:
    return admission.budget.is_spent and admission.budget.applies_to(url.target)


RULES = (
    Rule(Reason.URL_TOO_LONG, (), objects=_too_long, spares_entries=False),
    Rule(Reason.EXCLUDED, ("exclude",), objects=_excluded, is_on=lambda s: s.exclude, spares_entries=False),
    Rule(Reason.ACTION, ("release",), objects=_action),
    Rule(Reason.ASSETS_OFF, ("assets",), "--assets", objects=_only_an_asset, is_on=lambda s: not s.assets),
    Rule(
        Reason.OFF_SITE_ASSET,
        ("external_assets",),
        "--external-assets",
        objects=_asset_elsewhere,
        is_on=lambda s: not s.external_assets,
    ),
    Rule(Reason.OFF_SITE, ("scope",), objects=_elsewhere),
    Rule(Reason.OUTSIDE_PREFIX, ("scope",), "--scope host", objects=_outside_prefix),
    Rule(Reason.NOT_INCLUDED, ("include",), objects=_not_included, is_on=lambda s: s.include),
    Rule(
        Reason.NOFOLLOW, ("ignore_robots",), "--ignore-robots", objects=_nofollow, is_on=lambda s: not s.ignore_robots
    ),
    Rule(
        Reason.MAX_DEPTH, ("max_depth",), "--max-depth none", objects=_too_deep, is_on=lambda s: s.max_depth is not None
    ),
    Rule(
        Reason.MAX_PAGES,
        ("max_pages",),
        "--max-pages none",
        objects=_too_many,
        is_on=lambda s: s.max_pages,
        spares_entries=False,
    ),
    Rule(Reason.ROBOTS, ("ignore_robots", "user_agent"), "--ignore-robots", When.TURN),
    Rule(Reason.TRAP, ("release",), when=When.TURN),
    Rule(Reason.MAX_FILE_SIZE, ("max_file_size",), "--max-file-size none", When.ANSWER),
    Rule(Reason.STREAM, (), when=When.ANSWER),
    Rule(Reason.PRIVATE_ADDRESS, (), when=When.ANSWER),
)
RULE_FOR: dict[str, Rule] = {rule.reason: rule for rule in RULES}
SELECTING_SETTINGS = sorted({setting for rule in RULES for setting in rule.settings})


def is_revivable(reason: str) -> bool:
    """Whether meeting the URL in another way, or by a shorter path, could lift this refusal."""
    return reason not in RULE_FOR or RULE_FOR[reason].when is When.MET


class Admission:
    def __init__(self, settings: Settings, scope: Scope, *, signed_in: bool, budget: PageBudget | None = None) -> None:
        self.settings = settings
        self.scope = scope
        self.actions = Actions(settings.release, signed_in=signed_in)
        self.budget = budget or PageBudget(None, 0)
        self.traps = Traps()
        active = [(rule, rule.objects) for rule in RULES if rule.objects and rule.is_on(settings)]
        self._for_entries = [each for each in active if not each[0].spares_entries]
        self._for_others = active

    def refusal(self, target: Target) -> Decision | None:
        """By the rules that need nothing but the URL and how it was met."""
        met = target.met
        is_part = met.frame or met.sitemap or met.guess or (met.asset and self.settings.assets)
        candidate = Candidate(target, self.scope.place_of(target.url), is_part)
        for rule, objects in self._for_entries if met.entry else self._for_others:
            if objection := objects(self, candidate):
                detail = "" if objection is True else str(objection)
                return unless_guessed(met, Decision(State.SKIPPED, rule.reason, detail))
        return None

    def refusal_at_turn(self, target: Target, robots: Robots | Decision | None) -> Decision | None:
        """`robots` are its origin's rules, or why those could not be had, or None if they are ignored."""
        if isinstance(robots, Decision):
            return unless_guessed(target.met, robots)
        if robots and not robots.allows(target.url):
            return unless_guessed(target.met, Decision(State.SKIPPED, Reason.ROBOTS))
        if target.copy or target.call or target.met.entry:
            return None
        refusal = self.traps.refusal(target)
        return None if refusal is None or self.is_released(target.url) else refusal

    def is_released(self, url: str) -> bool:
        return any(matches(pattern, url) for pattern in self.settings.release)
