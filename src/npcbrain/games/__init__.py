"""Games that run on brains."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # Or pygame greets on stdout.
