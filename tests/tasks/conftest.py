import pytest

from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task


@pytest.fixture
def read(tmp_path):
    """Saves a table, unless its content is None, and reads it with the task's fields given."""

    def read(content, name="moves.csv", **changes):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_dataset(load_task(tmp_path / name, changes))

    return read
