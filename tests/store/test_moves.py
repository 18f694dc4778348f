"""A row changes its state by the table of legal moves, and in no other way."""

import re
from pathlib import Path

import pytest

import crawler
from crawler.model import LINK, Decision, State, Target
from crawler.store import database
from crawler.store.moves import IllegalMove, Move, move
from crawler.store.rows import Rows


@pytest.fixture
def rows(tmp_path):
    database.create(tmp_path, {"settings": {"urls": ["http://site.test/"]}, "needs": {}})
    rows = Rows(database.Database(tmp_path))
    rows.add({"key": "http://site.test/"}, "site.test", Target(0, "", roles=LINK), None, None)
    yield rows
    rows.database.close()


def test_an_answer_is_recorded_once(rows):
    move(rows.database, Move.ANSWER, Decision(State.SAVED), 1, status=200)
    for illegal in (Move.ANSWER, Move.REFUSE):
        with pytest.raises(IllegalMove, match="row 1 is saved"):
            move(rows.database, illegal, Decision(State.FAILED), 1)
    assert rows.get(1).state == State.SAVED


def test_a_refusal_cannot_save(rows):
    with pytest.raises(IllegalMove, match="does not lead to saved"):
        move(rows.database, Move.REFUSE, Decision(State.SAVED), 1)


def test_no_other_file_sets_a_state():
    sets_state = re.compile(r"UPDATE (OR \w+ )?urls SET ((?!WHERE)[^\"])*\bstate\b").search
    files = Path(crawler.__file__).parent.rglob("*.py")
    assert [path.name for path in files if sets_state(path.read_text())] == ["migrations.py"]
