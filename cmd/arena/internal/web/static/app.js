// This file moves between the page's three views: the lab, the menu and a room.
import { $, say } from "./dom.js";
import { call, startEngine } from "./engine.js";
import { applyLab, stepLab } from "./lab.js";
import { readMenu, stepRoom } from "./room.js";
import { claimSeat, forgetSeat, readAddress, savedName, saveName, saveSeat, writeAddress } from "./seat.js";
import { clearCharts, readControls } from "./stage.js";

const steps = { lab: stepLab, menu: () => {}, room: stepRoom };
const options = $("room").elements;
let view = "menu";
let ownInvite = ""; // of the relay that serves this page

function show(next) {
  view = next;
  $("lab").hidden = view !== "lab";
  $("menu").hidden = view !== "menu";
  $("visit").hidden = view !== "room";
  $("stage").hidden = $("charts").hidden = view === "menu";
  $("show-lab").setAttribute("aria-pressed", view === "lab");
  $("show-room").setAttribute("aria-pressed", view !== "lab");
  $("show-lab").disabled = view === "room"; // only Leave ends a match
  clearCharts();
  say("");
  // The keys must not stay with a button that was just pressed, or has just gone.
  $(view === "menu" ? "menu" : "pitches").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showLab() {
  writeAddress({ room: null });
  show("lab");
  applyLab();
}

function showMenu() {
  writeAddress({ room: "" });
  show("menu");
}

// join enters a room, in the seat that this browser had there if it had one.
function join(request) {
  const saved = claimSeat(request.invite, request.room);
  if (saved) saveSeat(saved);
  call("join", saved ?? request);
  show("room");
}

function seated(request) {
  saveSeat(request);
  writeAddress({ room: request.room, invite: request.invite === ownInvite ? null : request.invite });
}

function leave() {
  if (view !== "room") return;
  call("leave");
  forgetSeat();
}

// fail returns to the menu, from where one press tries the same room again.
function fail(error) {
  console.error(error.cause ?? error);
  const { room } = readAddress();
  if (room) $("by-code").elements.room.value = room;
  call("leave");
  showMenu();
  say(error.message, true);
}

// guarded returns f, made to show its errors to the player.
function guarded(f) {
  return (...args) => {
    try {
      f(...args);
    } catch (error) {
      fail(error);
    }
  };
}

function followAddress() {
  const { room, invite } = readAddress();
  leave();
  options.invite.value = invite ?? ownInvite;
  if (room === null) showLab();
  else if (room === "") showMenu();
  else join(readMenu("join", room));
}

function submitMenu(event) {
  event.preventDefault();
  if (!$("room").reportValidity()) return;
  const request = readMenu(event.submitter.value, event.target.elements.room?.value.trim() ?? "");
  saveName(request.name);
  join(request);
}

const step = guarded((now) => steps[view](now, readControls()));

function frame(now) {
  step(now);
  requestAnimationFrame(frame);
}

async function start() {
  await startEngine(seated);
  const invite = await fetch("invite");
  if (invite.ok) ownInvite = await invite.text();
  options.player.value = savedName();

  $("show-lab").onclick = guarded(() => view === "menu" && showLab());
  $("show-room").onclick = () => view === "lab" && showMenu();
  $("show-lab").disabled = $("show-room").disabled = false;
  $("lab").oninput = guarded(applyLab);
  $("menu").onsubmit = guarded(submitMenu);
  $("start").onclick = () => {
    call("start");
    $("pitches").focus({ preventScroll: true });
  };
  $("leave").onclick = () => {
    leave();
    showMenu();
  };
  addEventListener("hashchange", guarded(followAddress));
  guarded(followAddress)();
  if (!invite.ok) say("To play online, open this page by the machine's address, or give an invite under “More options”.");
  requestAnimationFrame(frame);
}

start().catch((error) => {
  console.error(error);
  say("The game could not be loaded. Check your connection, and reload the page.", true);
});
