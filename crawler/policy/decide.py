"""What a URL's last answer means for it. The first of `RULES` that has a Decision gives it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from crawler import limits
from crawler.model import GUESS, HTML_TYPES, Decision, Reason, Response, Roles, State, Target, Visit, is_page
from crawler.policy.retry import has_body_to_save, may_pass, status_line
from crawler.urls import path_of

NEW_COPY = Decision(State.SAVED, new_copy=True)
UNCHANGED = Decision(State.SAVED)
PAST_MAX_PAGES = Decision(State.SKIPPED, Reason.MAX_PAGES)
_SKIPS = {Reason.MAX_FILE_SIZE, Reason.STREAM, Reason.PRIVATE_ADDRESS}


class Case(NamedTuple):
    """An answer, with what the frontier knows around it."""

    target: Target
    visit: Visit
    behind_login: bool = False
    room_for_a_page: bool = True
    futile_loop: bool = False  # it redirects back into its own chain, and nothing would go differently this time


def decide(case: Case) -> Decision:
    response = case.visit.response
    for rule in RULES:
        if decision := rule(case, response):
            return decision
    return by_status(response)


def _login(case: Case, response: Response) -> Decision | None:
    if not case.behind_login:
        return None
    where = response.location.partition("?")[0]
    return Decision(State.FAILED, Reason.LOGIN_REQUIRED, f"leads to a login at {where}" if where else "shows a login")


def _wrong_guess(case: Case, response: Response) -> Decision | None:
    """A guess that came to nothing is no error of the site's. Many redirect whatever they lack to their home page."""
    if case.target.roles != GUESS or response.status == 304 or (case.visit.facts and case.visit.facts.is_sitemap):
        return None
    is_search_file = case.target.url.endswith((".js", ".json"))
    if is_search_file and response.status == 200 and response.content_type not in HTML_TYPES:
        return None
    if may_pass(response) or response.problem is Reason.OVER_LIMIT:  # there may well be one, with pages in it
        return None
    if response.location and re.search(r"sitemap|\.xml|\.gz", path_of(response.location), re.I):
        return None
    return unless_guessed(GUESS, by_problem(response) or by_status(response))


def _problem(case: Case, response: Response) -> Decision | None:
    return by_problem(response)


def _body(case: Case, response: Response) -> Decision | None:
    if not has_body_to_save(response.status, case.target.call):
        return None
    target = case.target
    # It may have gone out uncounted, as an asset or because it was no page when it last answered.
    adds_a_page = not target.is_counted and not target.roles.frame and is_page(target.roles, response.content_type)
    if adds_a_page and not case.room_for_a_page:
        return PAST_MAX_PAGES
    shortfall = case.visit.facts and case.visit.facts.shortfall
    return Decision(State.SAVED, shortfall.rule, shortfall.detail, new_copy=True) if shortfall else NEW_COPY


def _saved_before(case: Case, response: Response) -> Decision | None:
    copy = case.target.copy
    if copy and response.status == 304 and copy.conditions:
        return UNCHANGED
    if copy and response.status in (404, 410):
        return Decision(State.GONE, Reason.STATUS, summary=status_line(response.status))
    return None


def _redirect(case: Case, response: Response) -> Decision | None:
    if not 300 <= response.status < 400 or response.status == 304:
        return None
    if not response.location:
        return Decision(State.FAILED, Reason.BAD_REDIRECT, f"{status_line(response.status)} with no usable Location")
    if case.target.hops >= limits.REDIRECTS:
        return Decision(State.FAILED, Reason.BAD_REDIRECT, f"more than {limits.REDIRECTS} redirects")
    if case.futile_loop:
        return Decision(State.FAILED, Reason.BAD_REDIRECT, "redirect loop")
    if response.cookies:
        return Decision(State.REDIRECTED, Reason.COOKIE_REDIRECT, "sets a cookie")
    return Decision(State.REDIRECTED, Reason.STATUS)


RULES: tuple[Callable[[Case, Response], Decision | None], ...] = (
    _login,
    _wrong_guess,
    _problem,
    _body,
    _saved_before,
    _redirect,
)


def by_problem(response: Response) -> Decision | None:
    if not response.problem:
        return None
    return Decision(State.SKIPPED if response.problem in _SKIPS else State.FAILED, response.problem, response.detail)


def by_status(response: Response) -> Decision:
    """For an answer that brings nothing to save."""
    status = response.status
    if status == 206:
        return Decision(State.FAILED, Reason.CUT_OFF, "206 Partial Content, which was not asked for")
    if status in (204, 205, 304):
        state = State.EMPTY
    else:
        state = State.FAILED if may_pass(response) or status < 200 else State.ERROR
    return Decision(state, Reason.STATUS, summary=status_line(status))


def unless_guessed(roles: Roles, decision: Decision) -> Decision:
    """No command shows a guess that led nowhere. If it was only skipped, other settings may yet revive it."""
    if roles != GUESS:
        return decision
    return Decision(State.ABSENT, decision.rule if decision.state is State.SKIPPED else Reason.NONE)
