// A reward curve, drawn under a clip with the pointer or the number keys.

const PARTS = 25;

export function listen(group, onAnswer, { form, player }) {
  const strip = group.querySelector("svg");
  const send = group.querySelector("[data-send]");
  let curve = Array(PARTS).fill(null);
  let pen = null; // the last { part, level } of the stroke
  let held = null; // the level of the key that is down

  function show() {
    const step = (level, part) => `${curve[part - 1] === null || !part ? "M" : "L"}${((part + 0.5) / PARTS) * 1000} ${96 - 92 * level}h0`;
    strip.querySelector(".curve").setAttribute("d", curve.map((level, part) => (level === null ? "" : step(level, part))).join(""));
    send.disabled = curve.filter((level) => level !== null).length < 2;
  }

  // A fast stroke passes over parts, which then lie on a line.
  function draw(position, level) {
    const part = Math.min(Math.floor(position * PARTS), PARTS - 1);
    const from = pen ?? { part, level };
    for (let at = Math.min(part, from.part); at <= Math.max(part, from.part); at++) {
      const share = part === from.part ? 1 : (at - from.part) / (part - from.part);
      curve[at] = Math.round(100 * (from.level + share * (level - from.level))) / 100;
    }
    pen = { part, level };
    show();
  }

  strip.onpointerdown = strip.onpointermove = (event) => {
    if (!event.buttons) return;
    const box = strip.getBoundingClientRect();
    const within = (share) => Math.min(Math.max(share, 0), 1);
    const position = within((event.clientX - box.left) / box.width);
    if (event.type === "pointerdown") {
      strip.setPointerCapture(event.pointerId);
      player?.pause();
      pen = null;
    }
    player?.seek(position * player.duration);
    draw(position, within((box.bottom - event.clientY) / box.height));
  };

  const levelOf = ({ code, target }) => (/^(Digit|Numpad)[1-9]$/.test(code) && !target.matches("textarea, dialog *") ? (code.at(-1) - 1) / 8 : null);
  const press = (event) => (held = levelOf(event) ?? held);
  const release = (event) => levelOf(event) === held && (held = null);
  form.addEventListener("enter", () => {
    addEventListener("keydown", press);
    addEventListener("keyup", release);
  });
  form.addEventListener("leave", () => {
    removeEventListener("keydown", press);
    removeEventListener("keyup", release);
    held = null;
  });
  player?.followOn(strip);
  player?.watch(() => {
    if (held === null) return;
    pen = null;
    draw(player.position, held);
  });

  group.querySelector("[data-clear]").onclick = () => {
    curve.fill(null);
    show();
  };
  send.onclick = () => onAnswer({ curve });
  return function restore(fields) {
    curve = fields.curve?.length === PARTS ? fields.curve : curve;
    show();
  };
}
