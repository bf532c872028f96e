// The labelling page: it keeps the next tasks ready, so that an answer shows the next at once.

import { Outbox, request, store, unsent } from "./outbox.js";
import { Task } from "./task.js";

const $ = (id) => document.getElementById(id);
const KEPT_FOR_UNDO = 20;
const POLL = { open: 20000, waiting: 700, done: 15000 };

let work = null; // the server's last word
let trouble = null;
let complaint = "";
let shown = null; // the task on screen
let seen = false; // whether it has been painted
let revisit = null; // { id, answer } of an earlier task that is open again
let lastAsked = 0;
let lastActive = Date.now();
let lastTap = { at: -Infinity, x: 0, y: 0 };
const tasks = new Map(); // by id: a Task, or null while it loads
const uncounted = new Set(); // new answers that the server has yet to confirm
const pastAnswers = () => store.get("history") ?? [];

const outbox = new Outbox({
  onWork(latest, sent) {
    work = latest;
    lastAsked = Date.now();
    if (sent) store.remove(`draft:${sent.id}`);
    uncounted.delete(sent?.id);
    update();
  },
  onRefused(sent, problem) {
    uncounted.delete(sent.id);
    complaint = `An answer was not accepted: ${problem.detail}.`;
    if (problem.status === 404) {
      // As after a restore, which has lost the task on screen too.
      complaint = "An answer could not be stored, because the service has lost its task.";
      if (shown) shown.finished = true;
    }
    if (![404, 409].includes(problem.status)) reopen({ id: sent.id, answer: sent.body });
  },
  onTrouble(kind) {
    trouble = kind;
    update();
  },
});

function finish(task, action, body) {
  const isNew = action === "answer" && revisit?.id !== task.id;
  const earlier = pastAnswers().filter(({ id }) => id !== task.id);
  const entry = { id: task.id, answer: action === "answer" ? body : {} };
  store.set("history", [...earlier, entry].slice(-KEPT_FOR_UNDO));
  outbox.put(task.id, action, body);
  if (isNew) uncounted.add(task.id);
  work.assignments = work.assignments.filter(({ id }) => id !== task.id);
  task.finished = true;
  tasks.delete(task.id);
  revisit = null;
  complaint = "";
  update();
}

async function load(id) {
  if (tasks.has(id)) return;
  tasks.set(id, null);
  try {
    const reply = await request("GET", `/label/${document.body.dataset.seat}/tasks/${id}`);
    if (!reply.ok) throw new Error(reply.statusText);
    const task = await Task.of(await reply.text(), (one, answer) => finish(one, "answer", answer));
    if (revisit?.id === id) task.restore(revisit.answer);
    tasks.set(id, task);
    update();
  } catch {
    setTimeout(() => tasks.delete(id) && update(), 1000);
  }
}

function reopen(entry) {
  revisit = entry;
  tasks.delete(entry.id);
  update();
}

function update() {
  const sending = unsent().map((key) => key.slice("out:".length));
  const ahead = (work?.assignments ?? []).map(({ id }) => id).filter((id) => !sending.includes(id));
  // A task whose lease ran out stays on screen: a late answer counts.
  const stays = shown && !shown.finished && !shown.revisited && !work?.reason;
  const next = revisit?.id ?? (stays ? shown.id : ahead[0]);
  const wanted = next ? [next, ...ahead] : ahead;
  for (const id of tasks.keys()) if (!wanted.includes(id)) tasks.delete(id);
  wanted.forEach(load);
  show(tasks.get(next) ?? null);
  describe(next, sending.length);
}

function show(task) {
  if (task === shown) return;
  shown?.leave();
  shown = task;
  seen = false;
  $("stage").replaceChildren(...(task ? [task.form] : []));
  if (!task) return;
  task.revisited = revisit?.id === task.id;
  scrollTo(0, 0);
  task.form.querySelector(".prompt .turn:last-child:not(:first-child)")?.scrollIntoView({ block: "nearest" });
  if (!document.querySelector("dialog[open]")) focusTask();
  keepTime();
  requestAnimationFrame(() => (seen = shown === task || seen));
}

// A task's time runs only while it is in sight.
function keepTime() {
  document.hidden || $("instructions").open ? shown?.leave() : shown?.enter();
}

function focusTask() {
  (shown?.form.querySelector("textarea[name=text]") ?? $("stage")).focus({ preventScroll: true });
}

function describe(next, sending) {
  const kept = sending === 1 ? "Your answer is" : `Your ${sending} answers are`;
  const troubles = {
    offline: sending
      ? `No connection. ${kept} kept on this device, and will be sent when it is back.`
      : "No connection. Trying again.",
    "shut out": `Your link has stopped working. Ask the researcher for a new one.${
      sending ? ` ${kept} kept on this device until then.` : ""
    }`,
  };
  setText($("status"), troubles[trouble] ?? complaint);

  const done = !next && !sending && work?.state === "done";
  const waiting = !next && !done && (trouble || (!sending && work));
  for (const [id, visible] of [["done", done], ["waiting", waiting], ["revisiting", revisit]]) {
    $(id).hidden = !visible;
  }
  const reason = trouble && !done ? "offline" : (work?.reason ?? "");
  for (const line of document.querySelectorAll("[data-reason]")) {
    line.hidden = !line.dataset.reason.split(" ").includes(reason);
  }
  $("undo").disabled = !previous();
  $("skip").disabled = !shown;
  $("differences").disabled = !shown?.form.querySelector(".of2");
  if (!work) return;

  const answered = work.answered + uncounted.size;
  setText($("count"), `${answered}${work.quota === null ? "" : ` of ${work.quota}`} answered`);
  Object.assign($("progress"), { hidden: !work.quota, max: work.quota || 1, value: answered });
  $("completion").hidden = !work.completion_code;
  if ($("unpaid")) $("unpaid").hidden = Boolean(work.completion_code || work.answered);
  setText($("code"), work.completion_code ?? "");
  if ($("return")) $("return").search = new URLSearchParams({ cc: work.completion_code });
}

// Setting equal text would have a screen reader say it again.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function previous() {
  const past = pastAnswers();
  return past[(revisit ? past.findIndex(({ id }) => id === revisit.id) : past.length) - 1];
}

function setView(view) {
  document.body.dataset.view = view;
  store.set("view", view);
  for (const id of ["raw", "differences"]) $(id).ariaPressed = view === id;
}

$("undo").onclick = () => reopen(previous());
$("keep").onclick = () => {
  revisit = null;
  complaint = "";
  update();
};
$("help").onclick = () => $("instructions").showModal();
$("shortcuts").onchange = ({ target }) => store.set("shortcuts", target.checked);
for (const id of ["raw", "differences"]) {
  $(id).onclick = () => setView(document.body.dataset.view === id ? "" : id);
}
$("skip").onclick = () => {
  const task = shown;
  const form = $("skipping").querySelector("form");
  form.reset();
  form.onsubmit = ({ submitter }) => {
    if (submitter.value) finish(task, "skip", { reason: form.reason.value, flag: form.flag.checked });
  };
  $("skipping").showModal();
};
for (const dialog of document.querySelectorAll("dialog")) dialog.onclose = focusTask;

// The second click of a double click, or a double tap, would land on the next task.
$("stage").addEventListener(
  "click",
  (event) => {
    if (!event.target.closest(".choices")) return;
    const { timeStamp: at, clientX: x, clientY: y } = event;
    const nearby = Math.hypot(x - lastTap.x, y - lastTap.y) < 40;
    const tappedTwice = event.pointerType === "touch" && at - lastTap.at < 400 && nearby;
    lastTap = { at, x, y };
    if (!seen || event.detail > 1 || tappedTwice) event.stopPropagation();
  },
  { capture: true },
);

addEventListener("keydown", (event) => {
  const key = event.key === " " ? "space" : event.key?.toLowerCase();
  if (document.querySelector("dialog[open]")) return;
  const sends = key === "enter" && (event.ctrlKey || event.metaKey);
  if (event.target.matches("textarea") && !sends) {
    if (key === "escape") $("stage").focus({ preventScroll: true });
    return;
  }
  // These keys already mean something to the control that has the focus.
  if (key === "space" && event.target.matches("button, audio, video, select, summary")) return;
  if (key?.startsWith("arrow") && event.target.matches("input, audio, video, select")) return;
  if (event.repeat && key === "enter") event.preventDefault();
  const plain = !(event.ctrlKey || event.metaKey || event.altKey) && $("shortcuts").checked;
  // By its place too, since some layouts put digits behind Shift and have no Latin letters.
  const place = /^[a-z0-9]$/.test(key) ? key : event.code?.replace(/^(Digit|Key)/, "").toLowerCase();
  const outside = document.querySelectorAll("[data-keys]:not(fieldset *, [hidden] *)");
  const controls = [...(shown?.current.querySelectorAll("[data-keys]") ?? []), ...outside];
  const control = sends
    ? shown?.form.querySelector("[data-send]")
    : plain && controls.find((one) => one.dataset.keys.split(" ").some((k) => k === key || k === place));
  if (!control) return;
  event.preventDefault();
  if (!event.repeat) control.matches("textarea") ? control.focus() : control.click();
});

for (const type of ["keydown", "pointerdown", "scroll"]) {
  addEventListener(type, () => (lastActive = Date.now()), { passive: true, capture: true });
}
document.addEventListener("visibilitychange", keepTime);
new MutationObserver(keepTime).observe($("instructions"), { attributeFilter: ["open"] });
addEventListener("beforeunload", (event) => {
  if (trouble && unsent().length && !store.isDurable()) event.preventDefault();
});

// Asking renews the leases, so it stops for someone who has walked away from their tasks.
setInterval(() => {
  const present = !document.hidden && (!shown || lastActive > lastAsked);
  if (work && !trouble && present && Date.now() - lastAsked > POLL[work.state]) outbox.refresh();
}, 250);

setView(store.get("view") ?? "");
$("shortcuts").checked = store.get("shortcuts") ?? true;
const { version } = $("instructions").dataset;
if (version !== (store.get("instructions") ?? "0")) $("instructions").showModal();
store.set("instructions", version);
outbox.refresh();
