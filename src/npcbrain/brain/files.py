"""Writing a file so that an interruption leaves the old one or the new one, never a part."""

import os
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step. Text is written as UTF-8, with its line ends as they are."""
    target = path.resolve()  # A link keeps pointing at the file.
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    hint = ""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        hint = ". If a program such as Excel holds it open, close it there"
        draft.replace(target)
    except OSError as error:  # It names the draft, or no file at all.
        reason = f"{error.strerror}{hint if isinstance(error, PermissionError) else ''}"
        raise OSError(error.errno, reason, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
