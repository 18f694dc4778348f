"""Which URLs are requested. The first of `RULES` that objects refuses a URL, and is recorded with it.

Everything else that must know about refusals reads that table too: which settings make a resume judge URLs again,
what a second link to a URL can change, and which flag the commands advise.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import cache, lru_cache
from typing import NamedTuple

from crawler import limits
from crawler.config import Settings
from crawler.model import GUESS, Decision, Reason, Roles, Sign, State, Target
from crawler.policy.actions import Actions, binds
from crawler.policy.budget import PageBudget
from crawler.policy.decide import unless_guessed
from crawler.policy.robots import Robots
from crawler.policy.scope import Place, Scope
from crawler.policy.tokens import lacks_token
from crawler.urls import is_plain_get, matches


class When(Enum):
    MET = auto()  # as soon as the URL is met, so meeting it in another way can lift the refusal
    TURN = auto()  # once its turn has come
    ANSWER = auto()  # by its answer


class Situation(NamedTuple):
    """How a URL was met, and where it lies. A crawl has few of these, so the rules for each are picked once."""

    roles: Roles
    place: Place
    is_part: bool  # of a page or of the site's map, and so spared by `include` and a prefix
    settings: Settings

    @property
    def is_wanted_asset(self) -> bool:
        return self.is_part and self.roles.asset

    @property
    def is_plain_link_abroad(self) -> bool:
        """No crawl requests it, so it is left to `check` to see whether it is an action."""
        return self.place is Place.OFF_SITE and not (self.is_part or self.roles.signs)


Objection = bool | str  # text is the refusal's detail


class Rule(NamedTuple):
    reason: Reason
    settings: tuple[str, ...]  # that it depends on; the first is the one to show
    concerns: Callable[[Situation], object] = lambda situation: False
    objects: Callable[["Admission", Target], Objection] = lambda admission, target: True
    remedy: str = ""  # the flag that lifts it
    when: When = When.MET
    spares_entries: bool = True

    @property
    def advice(self) -> str:
        """The remedy, with its condition."""
        return f"{self.remedy}, if the site is your own," if "ignore_robots" in self.settings else self.remedy


def _is_too_long(admission: "Admission", target: Target) -> Objection:
    return len(target.url) > limits.URL_LENGTH


def _excluding_pattern(admission: "Admission", target: Target) -> Objection:
    return next((pattern for pattern in admission.settings.exclude if matches(pattern, target.url)), False)


def _sign_of_action(admission: "Admission", target: Target) -> Objection:
    actions, roles, url = admission.actions, target.roles, target.url
    if roles.also:
        sign = actions.of_url(url) or _binding_sign(target)
    elif roles.asset or roles.frame or roles.sitemap:
        sign = actions.of_loaded(url)
    else:  # a token that only a click would make one was marked where its link was read
        sign = actions.of_url(url, clicked=False)
        if sign is Sign.DOUBT and roles.listed:  # a site's map names its pages, whatever they are called
            sign = None
        if sign is Sign.PATH and roles.titled:
            sign = None
        sign = sign or (_binding_sign(target) if roles.signs else None) or actions.of_experience(url)
    return sign if sign and (not actions.is_released(url) or lacks_token(url)) else False


def _binding_sign(target: Target) -> Sign | None:
    signs = (sign for sign in Sign if sign in target.roles.signs)
    return next((sign for sign in signs if binds(sign, target.url) or not target.roles.followed), None)


def _prefixes(admission: "Admission", target: Target) -> Objection:
    prefixes = admission.scope.prefixes_at(target.url)
    return ", ".join(sorted(prefixes)) if len(prefixes) <= 5 else True


def _is_not_included(admission: "Admission", target: Target) -> Objection:
    return not any(matches(pattern, target.url) for pattern in admission.settings.include)


def _depth_passed(admission: "Admission", target: Target) -> Objection:
    most = admission.settings.max_depth or 0
    return (target.depth > most or target.roles == GUESS) and str(most)  # all that a sitemap lists would be too deep


def _has_no_room(admission: "Admission", target: Target) -> Objection:
    return admission.budget.in_all.is_spent and admission.budget.applies_to(target)


def _has_no_room_on_its_site(admission: "Admission", target: Target) -> Objection:
    return admission.budget.of_site(target.url).is_spent and admission.budget.applies_to(target)


RULES = (
    Rule(Reason.URL_TOO_LONG, (), lambda url: True, _is_too_long, spares_entries=False),
    Rule(Reason.EXCLUDED, ("exclude",), lambda url: url.settings.exclude, _excluding_pattern, spares_entries=False),
    Rule(Reason.ACTION, ("release",), lambda url: not (url.roles.named or url.is_plain_link_abroad), _sign_of_action),
    Rule(
        Reason.ASSETS_OFF,
        ("assets",),
        lambda url: url.roles.asset and not url.is_part and not url.roles.followed,
        remedy="--assets",
    ),
    Rule(
        Reason.OFF_SITE_ASSET,
        ("external_assets",),
        lambda url: url.place is Place.OFF_SITE and url.is_wanted_asset and not url.settings.external_assets,
        remedy="--external-assets",
    ),
    Rule(Reason.OFF_SITE, ("scope",), lambda url: url.place is Place.OFF_SITE and not url.is_wanted_asset),
    Rule(
        Reason.OUTSIDE_PREFIX,
        ("scope",),
        lambda url: url.place is Place.OUTSIDE_PREFIX and not url.is_part,
        _prefixes,
        remedy="--scope host",
    ),
    Rule(Reason.NOT_INCLUDED, ("include",), lambda url: url.settings.include and not url.is_part, _is_not_included),
    Rule(
        Reason.NOFOLLOW,
        ("ignore_robots",),
        lambda url: url.roles.nofollow and not (url.roles.followed or url.is_part or url.settings.ignore_robots),
        remedy="--ignore-robots",
    ),
    Rule(
        Reason.MAX_DEPTH,
        ("max_depth",),
        lambda url: url.settings.max_depth is not None and not (url.is_part and url.roles.embedded),
        _depth_passed,
        remedy="--max-depth none",
    ),
    Rule(
        Reason.MAX_PAGES_PER_SITE,
        ("max_pages_per_site",),
        lambda url: url.settings.max_pages_per_site,
        _has_no_room_on_its_site,
        remedy="--max-pages-per-site none",
        spares_entries=False,
    ),
    Rule(
        Reason.MAX_PAGES,
        ("max_pages",),
        lambda url: url.settings.max_pages,
        _has_no_room,
        remedy="--max-pages none",
        spares_entries=False,
    ),
    # Judged at its turn, by `views`; but a sitemap that lists it, or a page that embeds it, lifts the refusal.
    Rule(Reason.VIEW, ("views", "release"), remedy="--views"),
    Rule(Reason.ROBOTS, ("ignore_robots", "user_agent", "robots_agent"), remedy="--ignore-robots", when=When.TURN),
    Rule(Reason.TRAP, ("release",), when=When.TURN),
    Rule(Reason.MAX_FILE_SIZE, ("max_file_size",), remedy="--max-file-size none", when=When.ANSWER),
    Rule(Reason.STREAM, (), when=When.ANSWER),
    Rule(Reason.PRIVATE_ADDRESS, (), when=When.ANSWER),
)
RULE_FOR: dict[str, Rule] = {rule.reason: rule for rule in RULES}
SELECTING_SETTINGS = sorted({setting for rule in RULES for setting in rule.settings})


def is_revivable(reason: str) -> bool:
    """Whether meeting the URL in another way, or by a shorter path, could lift this refusal."""
    return reason not in RULE_FOR or RULE_FOR[reason].when is When.MET


@lru_cache(maxsize=1024)
def _refusal(roles: Roles, rule: Reason, detail: str) -> Decision:
    return unless_guessed(roles, Decision(State.SKIPPED, rule, detail))


class Admission:
    def __init__(self, settings: Settings, scope: Scope, *, signed_in: bool, budget: PageBudget | None = None) -> None:
        self.settings = settings
        self.scope = scope
        self.actions = Actions(settings.release, signed_in=signed_in)
        self.budget = budget or PageBudget(settings, {})
        self._rules_for = cache(self._pick_rules)

    def _pick_rules(self, roles: Roles, place: Place) -> list[Rule]:
        is_part = roles.frame or roles.sitemap or roles.guess or (roles.asset and self.settings.assets)
        situation = Situation(roles, place, is_part, self.settings)
        return [rule for rule in RULES if rule.concerns(situation) and not (roles.entry and rule.spares_entries)]

    def refusal(self, target: Target) -> Decision | None:
        """By the rules that need nothing but the URL and how it was met."""
        for rule in self._rules_for(target.roles, self.scope.place_of(target.url)):
            if objection := rule.objects(self, target):
                return _refusal(target.roles, rule.reason, "" if objection is True else str(objection))
        return None

    def refusal_by_robots(self, target: Target, robots: Robots | Decision | None) -> Decision | None:
        """`robots` are its origin's rules, or why those could not be had, or None if they are ignored."""
        if isinstance(robots, Decision):
            return unless_guessed(target.roles, robots)
        if robots and not robots.allows(target.url):
            return _refusal(target.roles, Reason.ROBOTS, "")
        return None

    def may_be_asked_twice(self, target: Target) -> bool:
        """An action that the user asked for must not be done again for a check."""
        call = target.call
        if target.roles.signs or (call and (call.once or call.repeat or not is_plain_get(call))):
            return False
        return not self.is_wanted_action(target)

    def is_wanted_action(self, target: Target) -> bool:
        """Whether it is an action, which is requested only because a spider or `release` asks for it."""
        roles, actions = target.roles, self.actions
        return (roles.named or actions.is_released(target.url)) and bool(roles.signs or actions.of_url(target.url))

    def is_released(self, url: str) -> bool:
        return any(matches(pattern, url) for pattern in self.settings.release)
