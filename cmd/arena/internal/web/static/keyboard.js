const bindings = {
  KeyA: "left", KeyD: "right", KeyW: "up", KeyS: "down",
  ArrowLeft: "left", ArrowRight: "right", ArrowUp: "up", ArrowDown: "down",
  Space: "kick", KeyE: "boost", KeyX: "brake",
};

// watchKeyboard steers while the pitch is shown. It returns a function that reports the
// controls held now, or tapped since its last call, so that a press shorter than a frame counts.
export function watchKeyboard(pitch, onPress) {
  const held = new Set();
  const tapped = new Set();
  const focusPitch = () => pitch.focus({ preventScroll: true });

  // The arrows and the space bar also work sliders, menus and buttons. They stay with one that was
  // reached by the keyboard, until Escape or a steering letter. One that was clicked lets them go.
  let reachedBy = "keyboard";
  let stepping = false; // whether an arrow is down on such a control
  const isForControl = (event) =>
    reachedBy === "keyboard" && !event.code.startsWith("Key") && event.target.matches("input, select, button, tbody");

  addEventListener("pointerdown", () => { reachedBy = "pointer"; });
  addEventListener("keydown", (event) => {
    if (event.code === "Tab") reachedBy = "keyboard";
    if (pitch.closest("[hidden]") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.code === "Escape") focusPitch();
    if (!bindings[event.code]) return;
    if (isForControl(event)) {
      stepping = event.code !== "Space";
      return;
    }
    event.preventDefault();
    focusPitch();
    held.add(event.code);
    tapped.add(event.code);
    onPress();
  });
  addEventListener("keyup", (event) => {
    held.delete(event.code);
    stepping = false;
  });
  // A choice from an open menu is final, unlike a step through a closed one with an arrow.
  addEventListener("change", (event) => {
    if (event.target.matches("select") && !stepping) focusPitch();
  });
  addEventListener("blur", () => held.clear());

  return () => {
    const actions = new Set([...held, ...tapped].map((code) => bindings[code]));
    tapped.clear();
    return {
      x: actions.has("right") - actions.has("left"),
      y: actions.has("up") - actions.has("down"),
      kick: actions.has("kick"), boost: actions.has("boost"), brake: actions.has("brake"),
    };
  };
}
