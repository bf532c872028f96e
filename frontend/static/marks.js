// Moments of progress and regress, marked while a clip plays.

export function listen(group, onAnswer, { player }) {
  let marks = [];

  function show() {
    const counts = [true, false].map((progress) => {
      const own = marks.filter((mark) => mark.progress === progress);
      const ticks = own.map(({ moment }) => `M${4 + moment * 992} 50V${progress ? 8 : 92}`);
      group.querySelector(progress ? ".progress" : ".regress").setAttribute("d", ticks.join(""));
      return own.length;
    });
    group.querySelector("output").value = `${counts[0]} of progress, ${counts[1]} of regress`;
  }

  for (const button of group.querySelectorAll("[data-progress]")) {
    button.onclick = () => {
      marks.push({ moment: player?.position ?? 0, progress: button.dataset.progress === "true" });
      show();
    };
  }
  group.querySelector("[data-back]").onclick = () => {
    marks.pop();
    show();
  };
  group.querySelector("[data-send]").onclick = () => onAnswer({ marks });
  player?.followOn(group.querySelector("svg"));
  return function restore(fields) {
    marks = fields.marks ?? marks;
    show();
  };
}
