// The stage is what the lab and a room share: the pitches, their charts and the controls.
import { Chart } from "./chart.js";
import { $, fill, fromTemplate } from "./dom.js";
import { watchKeyboard } from "./keyboard.js";
import { drawPitch } from "./pitch.js";
import { watchTouch } from "./touch.js";

const panels = [fromTemplate("panel"), fromTemplate("panel")];
panels[0].append($("touch").content);
$("pitches").append(...panels);

const charts = [
  new Chart($("confirm"), "confirm_ms", { step: 100 }),
  new Chart($("rollback"), "rollback", { step: 4, bars: true }),
  new Chart($("lag"), "lag", { step: 4 }),
];

const takeOver = () => { $("bot").checked = false; };
const readKeyboard = watchKeyboard($("pitches"), takeOver);
const readTouch = watchTouch($("stick"), $("actions").children, takeOver);

// readControls returns what the player is doing, by either means.
export function readControls() {
  const keys = readKeyboard();
  const touch = readTouch();
  const controls = { bot: $("bot").checked };
  for (const name in keys) controls[name] = keys[name] || touch[name];
  return controls;
}

export function clearCharts() {
  charts.forEach((chart) => chart.clear());
}

// drawStage draws one or two views from the Go half, to each of which the caller has added a title and a colour.
export function drawStage(now, views, { waiting = false, news = "" } = {}) {
  $("stage").classList.toggle("waiting", waiting);
  $("charts").hidden = waiting;
  panels.forEach((panel, i) => { panel.hidden = i >= views.length; });
  views.forEach((view, i) => drawPanel(panels[i], view, news));
  if (waiting) return;
  for (const chart of charts) {
    chart.add(now, views);
    chart.draw(now);
  }
}

function drawPanel(panel, view, news) {
  fill(panel, {
    title: view.title,
    score: view.world.score.join(" : "),
    notice: view.notice || (view.world.celebrating ? "Goal!" : ""),
    news,
    path: view.path + (view.direct ? " + direct" : ""),
    rtt: `${Math.round(view.rtt_ms)} ms`,
    loss: `${Math.round(100 * view.loss)}%`,
    ticks: view.ticks, rollbacks: view.rollbacks, stalled: view.stalled_ticks, forced: view.forced,
  });
  panel.querySelector("b").style.color = view.colour;
  drawPitch(panel.querySelector("canvas"), view);
}
