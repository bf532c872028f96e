// Playing by keyboard. The trainer runs the environment: this sends it the keys held at each step,
// and shows the pictures that come back.

import { request, store } from "./outbox.js";

const NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const MOST_AHEAD = 3; // steps that the picture may lag, before the clock waits for it

export function listen(group, onAnswer, { id, form, player }) {
  const part = (selector) => form.querySelector(selector);
  const [start, send, pace, state] = ["start", "send", "pace", "live-state"].map((name) => part(`[data-${name}]`));
  const { text } = form.elements;
  let keys = [];
  let held = 0; // a bit for each control
  let tapped = 0; // so that a tap between two steps counts
  let attempt = { moment: 0, moves: [], done: false };
  let shownSteps = 0;
  let clock = null;
  let inSight = false;
  let exchanging = false;
  let behind = false;
  let sendWhenOver = false;

  async function exchange() {
    behind = true;
    if (exchanging) return;
    exchanging = true;
    while (behind && inSight) {
      behind = false;
      const [asked, steps] = [attempt, attempt.moves.length];
      const reply = await request("PUT", `/api/v1/assignments/${id}/moves`, asked).catch(() => null);
      const scene = reply?.ok ? await reply.json() : {};
      if (scene.frame && asked === attempt) show(scene, steps);
      if (scene.frame) continue;
      state.textContent = scene.trouble ?? "Waiting for the trainer, which runs the environment.";
      behind = !scene.trouble;
      await new Promise((go) => setTimeout(go, 500));
    }
    exchanging = false;
  }

  function show(scene, steps) {
    Object.assign(part(".scene"), { src: scene.frame, hidden: false });
    if (!keys.length) addControls(scene.controls);
    shownSteps = steps;
    start.disabled = false;
    if (scene.text) {
      stop();
      text.value = scene.text;
      if (sendWhenOver) onAnswer({});
    }
    const over = "Over. Send it, or try again.";
    const now = scene.text ? over : clock ? "Playing." : "Ready.";
    if (state.textContent !== now) state.textContent = now;
    send.disabled = !steps;
  }

  function addControls(controls) {
    keys = controls.map(({ key }) => key);
    const buttons = controls.map(({ key, label }, at) => {
      const button = Object.assign(document.createElement("button"), { type: "button", ariaPressed: false });
      button.append(`${label} `, Object.assign(document.createElement("kbd"), { textContent: NAMES[key] ?? key.at(-1) }));
      button.onpointerdown = () => hold(at, true);
      button.onpointerup = button.onpointerleave = () => hold(at, false);
      return button;
    });
    part(".pad").replaceChildren(...buttons);
  }

  function hold(at, down) {
    held = down ? held | (1 << at) : held & ~(1 << at);
    tapped |= held;
    part(".pad").children[at].ariaPressed = down;
  }

  function onKey(event) {
    const at = keys.indexOf(event.code);
    if (at < 0 || event.ctrlKey || event.metaKey || event.target.matches("textarea, dialog *")) return;
    if (event.type === "keydown" && !clock) return;
    event.preventDefault();
    event.stopPropagation();
    hold(at, event.type === "keydown");
  }

  function step() {
    if (attempt.moves.length - shownSteps >= MOST_AHEAD) return;
    attempt.moves.push(held || tapped);
    tapped = 0;
    exchange();
  }

  function stop() {
    clearInterval(clock);
    clock = null;
    keys.forEach((_, at) => hold(at, false));
  }

  start.onclick = () => {
    stop();
    player?.pause();
    attempt = { moment: player?.position ?? 0, moves: [], done: false };
    [shownSteps, tapped, text.value, sendWhenOver] = [0, 0, "", false];
    clock = setInterval(step, 1000 / pace.value);
    exchange();
  };
  send.onclick = () => {
    if (text.value) return onAnswer({});
    stop();
    attempt.done = sendWhenOver = true;
    exchange();
  };
  part("[data-keep]")?.addEventListener("click", ({ currentTarget }) => {
    text.value = currentTarget.dataset.keep;
    onAnswer({});
  });
  pace.onchange = () => store.set("pace", pace.value);

  form.addEventListener("enter", () => {
    inSight = true;
    pace.value = store.get("pace") ?? 10;
    for (const type of ["keydown", "keyup"]) addEventListener(type, onKey, true);
    exchange();
  });
  form.addEventListener("leave", () => {
    inSight = false;
    stop();
    for (const type of ["keydown", "keyup"]) removeEventListener(type, onKey, true);
  });
  return () => (send.disabled = !text.value);
}
