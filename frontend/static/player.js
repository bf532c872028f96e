// Plays a task's videos in step, with one set of controls.

import { store } from "./outbox.js";

const DRIFT = 0.06; // seconds

export class Player {
  #frame = null;
  #wanted = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  #watchers = [];

  constructor(form) {
    this.videos = [...form.querySelectorAll(".candidate video")];
    const part = (name) => form.querySelector(`[data-player="${name}"]`);
    [this.toggle, this.scrubber, this.speed, this.clock] = ["toggle", "scrub", "speed", "clock"].map(part);
    this.toggle.onclick = () => (this.#wanted ? this.pause() : this.play());
    this.scrubber.oninput = () => {
      this.pause();
      this.seek(this.scrubber.valueAsNumber * this.duration);
    };
    this.speed.onchange = () => {
      store.set("speed", this.speed.value);
      this.#setSpeed();
    };
    part("sound").onchange = ({ target }) => this.videos.forEach((one, at) => (one.muted = String(at) !== target.value));
    for (const video of this.videos) video.onended = () => video === this.#leader && this.#wanted && this.play();
  }

  get #leader() {
    return this.videos.reduce((longest, one) => (one.duration > longest.duration ? one : longest));
  }

  get duration() {
    return this.#leader.duration || 0;
  }

  // From 0 at the start to 1 at the end.
  get position() {
    return this.duration ? Math.min(this.#leader.currentTime / this.duration, 1) : 0;
  }

  get playing() {
    return this.#wanted;
  }

  // Calls back on every frame while the task is on screen.
  watch(watcher) {
    this.#watchers.push(watcher);
  }

  // Moves a strip's line along with the clip.
  followOn(strip) {
    const line = strip.querySelector(".now");
    this.watch(() => line.setAttribute("transform", `translate(${this.position * 1000})`));
  }

  async enter() {
    this.speed.value = store.get("speed") ?? "1";
    this.#setSpeed();
    this.#tick();
    // None starts before all can.
    const loaded = (video) =>
      video.readyState >= 2 ||
      video.error ||
      new Promise((go) => ["loadeddata", "error"].forEach((type) => video.addEventListener(type, go)));
    await Promise.all(this.videos.map(loaded));
    if (this.#frame !== null) this.#wanted ? this.play() : this.pause();
  }

  leave() {
    cancelAnimationFrame(this.#frame);
    this.#frame = null;
    for (const video of this.videos) video.pause();
  }

  play() {
    const rewinds = this.#leader.ended || this.position === 1;
    if (rewinds) this.seek(0);
    this.#setWanted(true);
    for (const video of this.videos) if (rewinds || !video.ended) video.play().catch(() => {});
  }

  pause() {
    this.#setWanted(false);
    for (const video of this.videos) video.pause();
    this.seek(this.#leader.currentTime);
  }

  seek(seconds) {
    for (const video of this.videos) video.currentTime = seconds;
  }

  #setWanted(wanted) {
    this.#wanted = wanted;
    this.toggle.firstElementChild.textContent = wanted ? "Pause" : "Play";
  }

  #setSpeed() {
    for (const video of this.videos) video.playbackRate = Number(this.speed.value);
  }

  #tick() {
    const { currentTime } = this.#leader;
    for (const video of this.videos) {
      const adrift = Math.abs(video.currentTime - Math.min(currentTime, video.duration)) > DRIFT;
      if (adrift && !video.seeking) video.currentTime = currentTime;
    }
    if (!this.scrubber.matches(":active")) this.scrubber.value = this.position;
    const broken = this.videos.some((video) => video.error);
    this.clock.textContent = broken ? "A clip cannot be played" : `${currentTime.toFixed(1)} / ${this.duration.toFixed(1)} s`;
    for (const watcher of this.#watchers) watcher();
    this.#frame = requestAnimationFrame(() => this.#tick());
  }
}
