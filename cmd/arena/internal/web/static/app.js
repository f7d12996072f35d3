import { teamColours } from "./canvas.js";
import { Chart } from "./chart.js";
import { watchKeyboard } from "./keyboard.js";
import { drawPitch } from "./pitch.js";

const $ = (id) => document.getElementById(id);
const charts = [new Chart($("rollback"), "rollback", { bars: true }), new Chart($("lag"), "lag", { bars: false })];
const keys = watchKeyboard(() => { $("bot").checked = false; });
let joined = false;

// call runs a function of the page's Go half, and throws its error.
function call(name, argument = {}) {
  const { views, error } = JSON.parse(globalThis.arena[name](JSON.stringify(argument)));
  if (error) throw new Error(error);
  return views ?? [];
}

function say(text, isError = false) {
  $("message").textContent = text;
  $("message").classList.toggle("error", isError);
}

function applyLab() {
  const form = $("lab").elements;
  for (const output of $("lab").querySelectorAll("output")) {
    output.value = output.nextElementSibling.value + output.dataset.unit;
  }
  call("setLab", {
    latency: +form.latency.value, loss: +form.loss.value, delay: +form.delay.value, redundancy: form.redundancy.value,
  });
}

function setJoined(value) {
  joined = value;
  $("join").textContent = joined ? "Leave" : "Join";
  if (!joined) call("leave");
}

function toggleRoom(event) {
  event.preventDefault();
  const form = $("room").elements;
  say("");
  try {
    if (!joined) {
      call("join", {
        invite: form.invite.value, room: form.room.value,
        players: +form.players.value, ticks: +form.ticks.value, direct: form.direct.checked,
      });
    }
    setJoined(!joined);
  } catch (error) {
    say(error.message, true);
  }
}

function show(view) {
  for (const name of ["lab", "room"]) {
    $(name).hidden = name !== view;
    $("show-" + name).setAttribute("aria-pressed", name === view);
  }
  setJoined(false);
  charts.forEach((chart) => chart.clear());
  say(view === "room" ? "Join from a second window, or from a terminal with: arena bot INVITE --room NAME" : "");
}

function fillPanel(panel, view, index) {
  const fields = {
    title: index === 0 ? "Your screen" : "The bot's screen",
    score: view.world?.score.join(" : ") ?? "",
    path: view.path + (view.direct ? " + direct" : ""),
    rtt: `${Math.round(view.rtt_ms)} ms`,
    loss: `${Math.round(100 * view.loss)}%`,
    ticks: view.ticks, rollbacks: view.rollbacks, stalled: view.stalled_ticks, forced: view.forced,
  };
  for (const element of panel.querySelectorAll("[data-field]")) {
    const text = String(fields[element.dataset.field]);
    if (element.textContent !== text) element.textContent = text;
  }
  panel.querySelector("b").style.color = teamColours[view.seat % 2] ?? "";
  drawPitch(panel.querySelector("canvas"), view);
}

function draw(now, views) {
  const panels = $("pitches").children;
  while (panels.length > views.length) panels[panels.length - 1].remove();
  while (panels.length < views.length) $("pitches").append($("panel").content.firstElementChild.cloneNode(true));
  views.forEach((view, index) => fillPanel(panels[index], view, index));
  $("charts").hidden = views.length === 0;
  for (const chart of charts) {
    chart.add(now, views);
    chart.draw(now);
  }
}

function step() {
  try {
    const views = call("step", { keys: { ...keys(), bot: $("bot").checked }, lab: !$("lab").hidden });
    if (views[0]?.done) say(`Finished after ${views[0].ticks} ticks, with the hash ${views[0].hash}.`);
    return views;
  } catch (error) {
    setJoined(false);
    say(error.message, true);
    return [];
  }
}

function frame(now) {
  draw(now, step());
  requestAnimationFrame(frame);
}

async function start() {
  const go = new Go();
  const { instance } = await WebAssembly.instantiateStreaming(fetch("arena.wasm"), go.importObject);
  go.run(instance); // it returns to us once it has set globalThis.arena
  const invite = await fetch("invite");
  if (invite.ok) $("room").elements.invite.value = await invite.text();

  $("lab").oninput = applyLab;
  $("room").onsubmit = toggleRoom;
  $("show-lab").onclick = () => show("lab");
  $("show-room").onclick = () => show("room");
  addEventListener("pagehide", () => setJoined(false));
  applyLab();
  show(location.hash === "#room" ? "room" : "lab");
  requestAnimationFrame(frame);
}

start().catch((error) => say(`The page could not start: ${error.message}`, true));
