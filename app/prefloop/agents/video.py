"""Drawing an environment: clips as video, and single frames for live play."""

import base64
import io
import threading
from fractions import Fraction
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from prefloop.agents.environments import Env, make_env, replay
from prefloop.agents.episodes import Clip

FASTEST = 25
"""Frames a second, one for each step."""
LARGEST = (480, 400)
LEAD_STEPS = 15
"""A single step is shown after this many, and held for as long."""

_drawing = threading.Lock()  # pygame's state is global


def frames_per_second(env: Env) -> int:
    return int(min(env.metadata.get("render_fps") or FASTEST, FASTEST))


def picture(env: Env) -> Image.Image:
    with _drawing:
        drawn = Image.fromarray(np.asarray(env.render()))
    drawn.thumbnail(LARGEST, Image.Resampling.BILINEAR)
    return drawn.crop((0, 0, drawn.width // 2 * 2, drawn.height // 2 * 2))  # as H.264 needs


def captioned(drawn: Image.Image, words: str) -> Image.Image:
    marked = drawn.copy()
    pen = ImageDraw.Draw(marked)
    pen.rectangle((0, 0, marked.width, 30), "#444")
    pen.text((marked.width / 2, 15), words, "white", anchor="mm", font_size=18)
    return marked


def jpeg_url(drawn: Image.Image) -> str:
    encoded = io.BytesIO()
    drawn.save(encoded, "JPEG", quality=70)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


class Camera:
    def __init__(self, env: str) -> None:
        self._env = make_env(env, drawn=True)

    def film(self, clip: Clip) -> bytes:
        """As MP4. After an episode's end its last picture stays, so that clips keep in step."""
        env, episode = self._env, clip.episode
        start = max(clip.start - LEAD_STEPS, 0) if clip.length == 1 else clip.start
        replay(env, episode.seed, episode.actions[:start])
        frames = []
        for action in episode.actions[start : clip.stop]:
            env.step(action)
            frames.append(picture(env))
        if clip.length == 1:
            frames += [captioned(frames[-1], f"This step: action {_short(action)}")] * LEAD_STEPS
        else:
            frames += [captioned(frames[-1], "The episode has ended")] * (clip.length - len(frames))
        return _encoded(frames, frames_per_second(env))


def _short(action: NDArray[Any]) -> str:
    return " ".join(f"{number:.2g}" for number in np.ravel(action)[:4])


def _encoded(frames: list[Image.Image], rate: int) -> bytes:
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        # Frequent key frames and no reordering make scrubbing quick.
        options = {"preset": "veryfast", "g": "10", "bf": "0", "threads": "1"}
        stream = container.add_stream("libx264", Fraction(rate), options)
        stream.cctx.width, stream.cctx.height = frames[0].size
        stream.cctx.pix_fmt = "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), "rgb24")))
        container.mux(stream.encode(None))
    return file.getvalue()
