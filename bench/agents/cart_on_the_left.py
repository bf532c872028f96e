"""Teaches CartPole to keep left, which its reward ignores, through the labelling page in Chromium.

python -m bench.agents.cart_on_the_left FOLDER [LABELS]

The labeller is a script that sees only what the page shows: it reads the videos' pixels, and
presses keys.
"""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from playwright.sync_api import sync_playwright
from stable_baselines3 import PPO

from tests.support.chromium import find_chromium

GOAL = "Keep the pole up, and the cart on the left."
WORTH = """async () => {
  const slider = document.querySelector("[data-player=scrub]");
  const videos = [...document.querySelectorAll(".task video")];
  const worth = [0, 0];
  const pen = new OffscreenCanvas(240, 160).getContext("2d", { willReadFrequently: true });
  for (const share of [0.1, 0.3, 0.5, 0.7, 0.95]) {
    slider.value = share;
    slider.oninput();
    while (videos.some((one) => one.seeking)) await new Promise((go) => setTimeout(go, 5));
    videos.forEach((video, at) => {
      pen.drawImage(video, 0, 0, 240, 160);
      const dark = (y) => [...pen.getImageData(0, y, 240, 1).data].filter((_, n) => n % 4 === 0)
        .flatMap((red, x) => (red < 100 ? [x] : []));
      const cart = dark(123);
      const place = cart.reduce((sum, x) => sum + x, 0) / cart.length / 240;
      if (dark(2).length < 100) worth[at] += 1 - Math.min(Math.abs(place - 0.27), 0.6);
    });
  }
  return worth;
}"""


def label(page, labels, folder):
    for number in range(labels):
        loaded = "[...document.querySelectorAll('.task video')].filter((v) => v.readyState > 1)"
        page.wait_for_function(f"() => {loaded}.length === 2", timeout=300_000, polling=100)
        task = page.locator(".task").get_attribute("data-id")
        left, right = page.evaluate(WORTH)
        if number % 40 == 39:
            page.screenshot(path=folder / f"task-{number + 1}.png")
        page.keyboard.press("t" if abs(left - right) < 0.03 else "1" if left > right else "2")
        page.locator(f".task[data-id='{task}']").wait_for(state="detached")
    page.locator("#done").wait_for()


def places(model):
    env, episodes = gym.make("CartPole-v1"), []
    for seed in range(20):
        observation, over = env.reset(seed=1000 + seed)[0], False
        episodes.append([])
        while not over:
            observation, _, *ends, _ = env.step(
                int(model.predict(observation, deterministic=True)[0])
            )
            episodes[-1].append(observation[0])
            over = any(ends)
    return episodes


if __name__ == "__main__":
    folder, labels = Path(sys.argv[1]), int([*sys.argv, 120][2])
    command = (
        f"-m prefloop agent train CartPole-v1 --algorithm ppo --labels {labels} --out {folder}"
    )
    arguments = [sys.executable, *command.split(), "--goal", GOAL]
    with (
        subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as run,
        sync_playwright() as playwright,
    ):
        try:
            links = [run.stdout.readline().split()[1] for _ in range(2)]
            browser = playwright.chromium.launch(executable_path=find_chromium())
            page = browser.new_page(
                viewport={"width": 1280, "height": 720}, reduced_motion="reduce"
            )
            page.goto(links[0])
            label(page, labels, folder)
            page.goto(links[1])
            page.screenshot(path=folder / "training.png", full_page=True)
            browser.close()
            print(run.stdout.read())
        finally:
            run.terminate()
    episodes = places(PPO.load(folder / "policy.zip"))
    steps = np.concatenate(episodes)
    print(
        f"Over 20 episodes of {np.mean(list(map(len, episodes))):.0f} steps, the cart stands at "
        f"{steps.mean():.2f} on a track from -2.4 to 2.4, "
        f"and is on the left {(steps < 0).mean():.0%} of the time."
    )
