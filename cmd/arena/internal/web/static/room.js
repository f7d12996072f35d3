// A room is a match on a real relay. This file reads the menu, and shows who is in the room.
import { teamColours } from "./canvas.js";
import { $, fill, fromTemplate, say, setText } from "./dom.js";
import { call } from "./engine.js";
import { drawStage } from "./stage.js";

const teamNames = ["blue", "orange"];

// readMenu returns a request for the Go half, with the menu's options.
export function readMenu(way, room) {
  const fields = $("room").elements;
  return {
    way, room, invite: fields.invite.value.trim(), name: fields.player.value.trim(),
    players: +fields.players.value, ticks: +fields.ticks.value, direct: fields.direct.checked,
  };
}

export function stepRoom(now, controls) {
  const { view, room } = call("stepRoom", controls);
  const team = view.seat % 2;
  const caption = room.code && team >= 0
    ? { title: `You play ${teamNames[team]}`, colour: teamColours[team] }
    : { title: "Finding your room", colour: "", notice: "connecting" };
  drawStage(now, [{ ...view, ...caption }], room);
  drawRoom(room);
  if (view.done) say(`Finished after ${view.ticks} ticks, with the hash ${view.hash}.`);
}

function drawRoom({ code, can_start, seats, bot_command }) {
  setText($("code"), code || "…");
  $("start").hidden = !can_start;
  $("share").hidden = !code;
  setValue($("link"), location.href);
  setValue($("bot-command"), bot_command);
  drawSeats(seats ?? []);
}

function setValue(input, value) {
  if (input.value !== value) input.value = value;
}

function drawSeats(seats) {
  const rows = $("seats").children;
  while (rows.length > seats.length) rows[rows.length - 1].remove();
  while (rows.length < seats.length) $("seats").append(fromTemplate("seat"));
  seats.forEach((seat, i) => {
    const link = `${seat.path} · ${seat.rtt_ms} ms · ${Math.round(100 * seat.loss)}% loss`;
    fill(rows[i], {
      name: seat.name || "Free seat",
      own: seat.own ? " you" : "",
      connection: { "free": "", "cut off": "cut off", "present": seat.path && link }[seat.presence],
    });
    rows[i].dataset.presence = seat.presence;
    rows[i].style.color = teamColours[i % 2];
  });
}

// A browser cannot point at a wrong value that is folded away.
const moreOptions = $("menu").querySelector("details");
moreOptions.addEventListener("invalid", () => { moreOptions.open = true; }, { capture: true });

$("only-here").hidden = !["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);

for (const button of document.querySelectorAll("[data-copies]")) {
  button.onclick = () => {
    // navigator.clipboard is missing from a page without TLS, as this one is on a home network.
    $(button.dataset.copies).select();
    if (!document.execCommand("copy")) return;
    $("pitches").focus({ preventScroll: true });
    button.textContent = "Copied";
    setTimeout(() => { button.textContent = "Copy"; }, 1500);
  };
}
