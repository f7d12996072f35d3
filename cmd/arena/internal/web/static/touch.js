// watchTouch works an on-screen stick and buttons. It returns a function that reports the
// controls held now, or tapped since its last call.
export function watchTouch(stick, buttons, onPress) {
  let tilt = { x: 0, y: 0 };
  const held = new Set();
  const tapped = new Set();

  // follow tracks the first finger that lands on an element, wherever it then slides.
  function follow(element, { move, lift }) {
    let finger = null;
    element.onpointerdown = (event) => {
      if (finger !== null) return;
      finger = event.pointerId;
      element.setPointerCapture(finger);
      element.classList.add("held");
      move(event);
      onPress();
    };
    element.onpointermove = (event) => {
      if (event.pointerId === finger) move(event);
    };
    element.onpointerup = element.onpointercancel = (event) => {
      if (event.pointerId !== finger) return;
      finger = null;
      element.classList.remove("held");
      lift();
    };
    element.oncontextmenu = (event) => event.preventDefault(); // a long press
  }

  function setTilt(x, y) {
    const length = Math.max(1, Math.hypot(x, y));
    tilt = { x: x / length, y: y / length };
    stick.style.setProperty("--x", tilt.x);
    stick.style.setProperty("--y", tilt.y);
  }

  follow(stick, {
    move({ clientX, clientY }) {
      const { left, top, width, height } = stick.getBoundingClientRect();
      const reach = 0.3 * width;
      setTilt((clientX - left - width / 2) / reach, (top + height / 2 - clientY) / reach);
    },
    lift: () => setTilt(0, 0),
  });
  for (const button of buttons) {
    const { action } = button.dataset;
    follow(button, {
      move() {
        held.add(action);
        tapped.add(action);
      },
      lift: () => held.delete(action),
    });
  }

  return () => {
    const actions = new Set([...held, ...tapped]);
    tapped.clear();
    return { ...tilt, kick: actions.has("kick"), boost: actions.has("boost"), brake: actions.has("brake") };
  };
}
