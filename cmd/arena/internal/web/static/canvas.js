export const teamColours = ["#3fb6ff", "#ff9d42"];

// prepare clears a canvas, and returns a context that counts in CSS pixels.
export function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const scale = window.devicePixelRatio;
  const [across, down] = [Math.round(width * scale), Math.round(height * scale)];
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
  }
  const ctx = canvas.getContext("2d");
  ctx.reset();
  ctx.scale(scale, scale);
  return { ctx, width, height };
}
