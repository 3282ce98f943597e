from types import SimpleNamespace

import pytest

from npcbrain.games.arena import workers


@pytest.mark.parametrize(
    ("platform", "jobs", "started"), [("win32", 0, 61), ("win32", 100, 61), ("linux", 0, 128)]
)
def test_windows_gets_no_more_workers_than_it_allows(monkeypatch, platform, jobs, started):
    sizes = []

    def pool(size, context):
        sizes.append(size)
        return SimpleNamespace(map=map, shutdown=lambda cancel_futures: None)

    monkeypatch.setattr(workers, "ProcessPoolExecutor", pool)
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(workers, "os", SimpleNamespace(cpu_count=lambda: 128))
    assert list(workers.simulate(abs, range(200), jobs)) == list(range(200))
    assert sizes == [started]
