// Builds an order by picking responses from best to worst.

export function listen(group, onChange) {
  const picks = [...group.querySelectorAll("[data-pick]")];
  const tie = group.querySelector("[data-tie]");
  let order = []; // of { at, rank }

  function show() {
    picks.forEach((pick, at) => (pick.ariaPressed = order.some((one) => one.at === at)));
    group.querySelector("output").value = order
      .map(({ at, rank }, n) => `${n ? (rank === order[n - 1].rank ? " = " : " > ") : ""}${at + 1}`)
      .join("");
    tie.disabled = !order.length || order.length === picks.length;
    tie.ariaPressed = false;
  }

  group.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (!button) return;
    if (button === tie) {
      tie.ariaPressed = tie.ariaPressed !== "true";
      return;
    }
    const at = picks.indexOf(button);
    if (at < 0) {
      order.pop();
    } else {
      if (order.length === picks.length) order = [];
      if (order.some((one) => one.at === at)) return;
      order.push({ at, rank: (order.at(-1)?.rank ?? 0) + (tie.ariaPressed === "true" ? 0 : 1) });
    }
    show();
    const ranks = picks.map((_, at) => order.find((one) => one.at === at)?.rank);
    onChange(order.length === picks.length ? { ranks } : undefined);
  });

  show();
  return function restore({ ranks }) {
    if (!ranks) return;
    order = ranks.map((rank, at) => ({ at, rank })).sort((a, b) => a.rank - b.rank);
    show();
  };
}
