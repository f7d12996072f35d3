// The lab runs a relay and its players inside the page, on a simulated network.
import { teamColours } from "./canvas.js";
import { $ } from "./dom.js";
import { call } from "./engine.js";
import { drawStage } from "./stage.js";

const fields = $("lab").elements;

// The captions of the two screens, for each choice of what to compare.
const captions = {
  bot: [{ title: "Your view", colour: teamColours[0] }, { title: "The bot's view", colour: teamColours[1] }],
  websocket: [{ title: "Over UDP", colour: teamColours[0] }, { title: "Over a WebSocket", colour: "#d29bff" }],
};

// applyLab gives the form's settings to the lab, which starts on the first call.
export function applyLab() {
  for (const output of $("lab").querySelectorAll("output")) {
    const slider = $(output.htmlFor.value);
    output.value = slider.value + output.dataset.unit;
    slider.setAttribute("aria-valuetext", output.value);
  }
  call("setLab", {
    latency: +fields.latency.value, wander: +fields.wander.value, loss: +fields.loss.value, delay: +fields.delay.value,
    redundancy: fields.redundancy.value, websocket: fields.beside.value === "websocket",
  });
}

export function stepLab(now, controls) {
  const views = call("stepLab", controls);
  drawStage(now, views.map((view, i) => ({ ...view, ...captions[fields.beside.value][i] })));
}
