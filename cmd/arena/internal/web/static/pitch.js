import { prepare, teamColours } from "./canvas.js";

const netDepth = 2.5;

// drawPitch draws one player's view of the match.
export function drawPitch(canvas, { world, seat }) {
  const { ctx, width, height } = prepare(canvas);
  const scale = Math.min(width / 2 / (world.length + netDepth + 0.5), height / 2 / (world.width + 0.5));
  ctx.translate(width / 2, height / 2);
  ctx.scale(scale, -scale);
  ground(ctx, world);
  for (const c of world.crafts) craft(ctx, c, c.seat === seat);
  trail(ctx, world.ball, "#ffffff", 6);
  disc(ctx, world.ball, "#ffffff");
}

function ground(ctx, { length, width, goal, corner }) {
  const outline = new Path2D();
  for (const [x, y] of [[1, 1], [1, -1], [-1, -1], [-1, 1]]) {
    const ends = [[x * (length - corner), y * width], [x * length, y * (width - corner)]];
    for (const end of x === y ? ends : ends.reverse()) outline.lineTo(...end);
  }
  outline.closePath();

  ctx.save();
  ctx.clip(outline);
  for (let stripe = 0; stripe < 10; stripe++) {
    ctx.fillStyle = stripe % 2 ? "#12301f" : "#153825";
    ctx.fillRect(-length + stripe * length / 5, -width, length / 5 + 0.1, 2 * width);
  }
  ctx.restore();

  const chalk = new Path2D(`M0 ${-width}V${width}M${width / 3} 0`);
  chalk.arc(0, 0, width / 3, 0, 2 * Math.PI);
  Object.assign(ctx, { lineWidth: 0.2, strokeStyle: "#ffffff30" });
  ctx.stroke(chalk);
  Object.assign(ctx, { lineWidth: 0.3, strokeStyle: "#6f8f7d" });
  ctx.stroke(outline);
  [-length - netDepth, length].forEach((x, team) => {
    ctx.fillStyle = teamColours[team] + "70";
    ctx.fillRect(x, -goal, netDepth, 2 * goal);
  });
}

function craft(ctx, c, own) {
  const colour = teamColours[c.seat % 2];
  trail(ctx, c, colour, c.boosting ? 12 : 4);
  if (c.kicking) disc(ctx, { ...c, radius: c.radius + 1.2 }, "#ffe06650");
  disc(ctx, c, colour);
  if (own) { // a ring marks the player's own craft, and shows its energy
    ctx.beginPath();
    ctx.arc(c.x, c.y, c.radius + 0.6, Math.PI / 2, Math.PI / 2 + 2 * Math.PI * Math.max(c.energy, 0.05));
    Object.assign(ctx, { lineWidth: 0.3, strokeStyle: "#ffffff" });
    ctx.stroke();
  }
}

function trail(ctx, { x, y, dx, dy, radius }, colour, ticks) {
  Object.assign(ctx, { lineWidth: 1.4 * radius, lineCap: "round", strokeStyle: colour + "38" });
  ctx.stroke(new Path2D(`M${x} ${y}l${-dx * ticks} ${-dy * ticks}`));
}

function disc(ctx, { x, y, radius }, colour) {
  ctx.beginPath();
  ctx.arc(x, y, radius, 0, 2 * Math.PI);
  ctx.fillStyle = colour;
  ctx.fill();
}
