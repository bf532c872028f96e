"""Teaching Gymnasium agents from feedback on their behaviour. Needs the extra `agents`."""

import os

# Clips are drawn into memory, so no window, sound card or greeting is wanted.
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
