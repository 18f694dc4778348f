"""The promises hold in the simulator's worlds. `scripts/simulate SEED` replays a seed that fails."""

import ast
import re
from pathlib import Path

import pytest
from simulator.story import play

import crawler
from crawler.frontier import graph, second_requests
from crawler.store import saver, undoing

SEEDS_IN_A_TEST = 25


def failures(seeds, folder):
    return (f"seed {seed}: {fault!r}" for seed in seeds if (fault := play(seed, folder / str(seed))[1]))


@pytest.mark.parametrize("first", range(0, 300, SEEDS_IN_A_TEST))
def test_every_promise_holds(first, tmp_path):
    assert list(failures(range(first, first + SEEDS_IN_A_TEST), tmp_path)) == []


RARE = {
    "a refusal for a new URL does not show that every page asks for a wait": 302948,
    "a notice whose file a power cut damaged leads nowhere": 307160,
    "a URL that only a notice led to is forgotten a second time": 371844,
}


@pytest.mark.parametrize("seed", RARE.values(), ids=RARE)
def test_a_rare_story(seed, tmp_path):
    assert list(failures([seed], tmp_path)) == []


def test_a_seed_decides_everything(tmp_path):
    for seed in range(10):
        logs = [repr(play(seed, tmp_path / name / str(seed))[0]).replace(f"/{name}/", "") for name in ("one", "two")]
        assert logs[0] == logs[1]


def results_before_files(monkeypatch):
    write, record = saver.Saver._write, saver.Saver._record

    async def commit_then_write(self, files, batch):
        record(self, batch)
        self._database.commit()
        await write(self, files, batch)

    monkeypatch.setattr(saver.Saver, "_write", commit_then_write)
    monkeypatch.setattr(saver.Saver, "_record", lambda self, batch: None)


def no_second_requests(monkeypatch):
    monkeypatch.setattr(second_requests.SecondRequests, "_agrees", lambda *arguments: True)


def shorter_paths_do_not_spread(monkeypatch):
    improve = graph.Graph._improve

    def improve_one(self, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(self._rows, "leads", lambda source: [])
            improve(self, *arguments)

    monkeypatch.setattr(graph.Graph, "_improve", improve_one)


def undo_leaves_the_files(monkeypatch):
    monkeypatch.setattr(undoing, "_put_back", lambda *arguments: None)


@pytest.mark.parametrize(
    ("plant", "said"),
    [
        (results_before_files, "not what the folder says"),
        (undo_leaves_the_files, "undo"),
        (no_second_requests, "good copy|has the status|is b'"),
        (shorter_paths_do_not_spread, "has the depth|was not asked for"),
    ],
)
def test_it_finds_a_fault_that_is_planted(plant, said, monkeypatch, tmp_path):
    plant(monkeypatch)
    assert re.search(said, next(failures(range(2000), tmp_path)))


def test_the_core_takes_its_time_and_chance_from_its_machine():
    root = Path(crawler.__file__).parent
    files = [*root.glob("frontier/*.py"), *root.glob("policy/*.py"), root / "runs/engine.py", root / "store/saver.py"]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Import)]
    assert {alias.name for node in nodes for alias in node.names}.isdisjoint({"time", "random", "threading"})
