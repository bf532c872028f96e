// A slider for each feature of the agent's state.

export function listen(group, onAnswer, { form }) {
  const sliders = [...form.querySelectorAll("[data-feature]")];
  const show = () => sliders.forEach((one) => (one.nextElementSibling.value = one.value > 0 ? `+${one.value}` : one.value));
  form.addEventListener("input", show);
  group.querySelector("[data-send]").onclick = () =>
    onAnswer({ weights: Object.fromEntries(sliders.map((one) => [one.dataset.feature, one.valueAsNumber])) });
  return function restore({ weights = {} }) {
    for (const one of sliders) one.value = weights[one.dataset.feature] ?? 0;
    show();
  };
}
