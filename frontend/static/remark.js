// A comment on one moment. Starting to write stops the clip.

export function listen(group, onAnswer, { player }) {
  const time = group.querySelector("output");
  group.querySelector("textarea").onfocus = () => player?.pause();
  player?.watch(() => (time.value = `${(player.position * player.duration).toFixed(1)} s`));
  time.ariaLive = "off";
  group.querySelector("[data-send]").onclick = () => onAnswer({ moment: player?.position ?? 0 });
  return () => {};
}
