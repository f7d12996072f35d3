import { prepare } from "./canvas.js";

const span = 10_000; // milliseconds across a chart
const margin = { left: 36, top: 6, bottom: 18 };

// A Chart shows the last ten seconds of one figure, for each screen, in its colour.
export class Chart {
  #samples = [];

  // The scale ends at a multiple of step. Bars suit a figure that is mostly zero.
  constructor(canvas, field, { step, bars = false }) {
    Object.assign(this, { canvas, field, step, bars });
  }

  clear() {
    this.#samples = [];
  }

  add(now, views) {
    this.#samples = this.#samples.filter((s) => s.at > now - span);
    for (const view of views) {
      this.#samples.push({ at: now, colour: view.colour, value: view[this.field] });
    }
  }

  draw(now) {
    const { ctx, width, height } = prepare(this.canvas);
    const top = this.step * Math.ceil(Math.max(2 * this.step, ...this.#samples.map((s) => s.value)) / this.step);
    const x = (at) => width - (now - at) / span * (width - margin.left);
    const y = (value) => margin.top + (1 - value / top) * (height - margin.top - margin.bottom);

    Object.assign(ctx, { font: "11px system-ui, sans-serif", textBaseline: "middle", fillStyle: "#93a1b3", strokeStyle: "#2a3444" });
    ctx.fillText("10 s ago", margin.left, height - 6);
    ctx.textAlign = "right";
    ctx.fillText("now", width, height - 6);
    for (const value of [0, top / 2, top]) {
      ctx.fillText(value, margin.left - 6, y(value));
      ctx.stroke(new Path2D(`M${margin.left} ${y(value)}H${width}`));
    }

    Object.assign(ctx, { lineWidth: 1.5, lineJoin: "round", globalAlpha: 0.8 });
    for (const colour of new Set(this.#samples.map((s) => s.colour))) {
      ctx.beginPath();
      for (const s of this.#samples.filter((s) => s.colour === colour)) {
        if (this.bars) ctx.moveTo(x(s.at), y(0));
        ctx.lineTo(x(s.at), y(s.value));
      }
      ctx.strokeStyle = colour;
      ctx.stroke();
    }
  }
}
