// One task on the page: what has been chosen and written, and how long it has been in sight.

import { store } from "./outbox.js";

export class Task {
  #chosen = new Map(); // by group
  #marks = new Map(); // by group, a function that shows an answer
  #seconds = 0;
  #since = null;

  // A kind's script, and the player's, are loaded only when a task needs them.
  static async of(html, onAnswer) {
    const form = document.createRange().createContextualFragment(html).firstElementChild;
    const [kind, playback] = await Promise.all([
      form.dataset.script && import(`./${form.dataset.script}.js`),
      form.querySelector(".player") && import("./player.js"),
    ]);
    return new Task(form, kind, playback && new playback.Player(form), onAnswer);
  }

  constructor(form, kind, player, onAnswer) {
    this.form = form;
    this.player = player;
    this.id = this.form.dataset.id;
    this.groups = [...this.form.querySelectorAll("[data-criterion]")];
    this.onAnswer = onAnswer;
    for (const group of this.groups) this.#listen(group, kind);
    for (const button of this.form.querySelectorAll("[data-edit]")) {
      button.onclick = () => {
        const box = button.closest(".candidate").querySelector("textarea");
        this.#edit(box.hidden ? box.dataset.candidate : null);
        box.focus();
        this.#saveDraft();
      };
    }
    this.form.oninput = () => this.#saveDraft();
    this.form.onsubmit = (event) => event.preventDefault();
    this.restore(store.get(`draft:${this.id}`) ?? {});
  }

  // The group that keys answer.
  get current() {
    return this.groups.find((group) => !this.#chosen.has(group)) ?? this.groups.at(-1);
  }

  // The task has come into sight.
  enter() {
    if (this.#since !== null) return;
    this.#since = performance.now();
    this.player?.enter();
    this.form.dispatchEvent(new Event("enter"));
  }

  leave() {
    if (this.#since === null) return;
    this.#seconds += (performance.now() - this.#since) / 1000;
    this.#since = null;
    this.player?.leave();
    this.form.dispatchEvent(new Event("leave"));
  }

  // Shows an earlier answer or a draft. Each group still has to be answered.
  restore(answer) {
    for (const name of ["text", "comment"]) {
      const box = this.form.elements[name];
      if (box && answer[name] !== undefined) box.value = answer[name];
    }
    if (answer.edit) this.#edit(String(answer.edit.candidate)).value = answer.edit.text;
    for (const group of this.groups) {
      this.#marks.get(group)(answer.criteria?.[group.dataset.criterion] ?? answer);
    }
    this.#pointAtCurrent();
  }

  // A kind's `listen` calls back with the answer's fields, and returns a function that shows some.
  #listen(group, kind) {
    if (kind) {
      this.#marks.set(group, kind.listen(group, (fields) => this.#choose(group, fields), this));
      return;
    }
    const buttons = [...group.querySelectorAll("[data-answer]")];
    const fieldsOf = (button) => JSON.parse(button.dataset.answer);
    const mark = (fields) => {
      for (const button of buttons.filter((one) => one.ariaPressed)) {
        button.ariaPressed = Object.entries(fieldsOf(button)).every(([k, v]) => fields[k] === v);
      }
    };
    this.#marks.set(group, mark);
    for (const button of buttons) {
      button.onclick = () => {
        mark(fieldsOf(button));
        this.#choose(group, fieldsOf(button));
      };
    }
  }

  #choose(group, fields) {
    fields ? this.#chosen.set(group, fields) : this.#chosen.delete(group);
    this.#pointAtCurrent();
    if (this.#chosen.size < this.groups.length || !this.form.reportValidity()) return;
    const byCriterion = this.groups.map((one) => [one.dataset.criterion, this.#chosen.get(one)]);
    const verdicts = group.dataset.criterion ? { criteria: Object.fromEntries(byCriterion) } : fields;
    this.leave();
    this.onAnswer(this, { ...verdicts, ...this.#writing(), seconds: this.#seconds });
  }

  #writing() {
    const { text, comment } = this.form.elements;
    const edited = this.form.querySelector("[data-candidate]:not([hidden])");
    return {
      text: text?.value,
      comment: comment?.value || undefined,
      edit: edited ? { candidate: Number(edited.dataset.candidate), text: edited.value } : undefined,
    };
  }

  #saveDraft() {
    store.set(`draft:${this.id}`, this.#writing());
  }

  // Opens one response for correction and closes any other, since an answer carries one edit.
  #edit(candidate) {
    for (const box of this.form.querySelectorAll("[data-candidate]")) {
      box.hidden = box.dataset.candidate !== candidate;
      box.closest(".candidate").querySelector("[data-edit]").ariaPressed = !box.hidden;
    }
    return this.form.querySelector("[data-candidate]:not([hidden])");
  }

  #pointAtCurrent() {
    for (const group of this.groups) group.classList.toggle("current", group === this.current);
    if (this.groups.length > 1) this.current.scrollIntoView({ block: "nearest" });
  }
}
