import os
import shutil
import subprocess
import sys
from pathlib import Path

import npcbrain


def test_kernels_are_cached_in_a_private_folder_where_there_is_no_other(tmp_path):
    """A file stands in the way of each usual folder, which stops root too."""
    source, copy = Path(npcbrain.__file__).parent, tmp_path / "npcbrain"
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for package in copy.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "temporary").mkdir()
    folders = {"HOME": "home", "XDG_CACHE_HOME": "home", "TMPDIR": "temporary", "PYTHONPATH": "."}
    environment = os.environ | {name: str(tmp_path / folder) for name, folder in folders.items()}
    code = """if True:
        import npcbrain.games.arena.sheet
        from npcbrain.prover.kernel.bound import bound_boxes
        from npcbrain.games.arena.step import run
        print(bound_boxes.stats.cache_path, run.stats.cache_path, sep="\\n")
    """
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    caches = [Path(line).parent for line in printed.splitlines()]
    assert [cache.parent for cache in caches] == [tmp_path / "temporary"] * 2
    assert caches[0].stat().st_mode & 0o077 == 0
