const bindings = {
  KeyA: "left", KeyD: "right", KeyW: "up", KeyS: "down",
  ArrowLeft: "left", ArrowRight: "right", ArrowUp: "up", ArrowDown: "down",
  Space: "kick", KeyE: "boost", KeyX: "brake",
};

// watchKeyboard returns a function that reports the actions held now, or tapped
// since its last call, so that a press shorter than a frame still counts.
export function watchKeyboard(onPress) {
  const held = new Set();
  const tapped = new Set();
  addEventListener("keydown", (event) => {
    // A control that was reached by the keyboard keeps it. A clicked one lets go.
    const inForm = event.target.matches("input, select, button");
    if (bindings[event.code] && !inForm && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      held.add(event.code);
      tapped.add(event.code);
      onPress();
    }
  });
  addEventListener("keyup", (event) => held.delete(event.code));
  addEventListener("blur", () => held.clear());
  addEventListener("click", (event) => {
    if (event.detail > 0 && event.target.matches("button, [type=range], [type=checkbox]")) event.target.blur();
  });
  return () => {
    const codes = [...held, ...tapped];
    tapped.clear();
    return Object.fromEntries(codes.map((code) => [bindings[code], true]));
  };
}
