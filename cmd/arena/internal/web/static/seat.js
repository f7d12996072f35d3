// The page's address names the room, so that it invites a friend. The ticket for the seat is a
// secret, so it is kept in storage, with the rest of the request that won it.

// Each tab has its own sessionStorage, so two tabs can play each other. A tab that goes away also
// leaves its request in localStorage, for the next one that opens the room.
const seatKey = "arena.seat";
const nameKey = "arena.name";

// A browser may refuse storage. The game goes on, and only a reload is the worse for it.
function withStorage(use) {
  try {
    return use();
  } catch (error) {
    console.warn(error);
  }
}

const read = (storage) => JSON.parse(storage.getItem(seatKey));

export function saveSeat(request) {
  withStorage(() => sessionStorage.setItem(seatKey, JSON.stringify(request)));
}

export function forgetSeat() {
  withStorage(() => sessionStorage.removeItem(seatKey));
}

// claimSeat returns the saved request for a room, if there is one.
export function claimSeat(invite, room) {
  const fits = (request) => request?.invite === invite && request.room === room;
  return withStorage(() => {
    const [own, abandoned] = [read(sessionStorage), read(localStorage)];
    const request = [own, abandoned].find(fits);
    if (request && request.ticket === abandoned?.ticket) localStorage.removeItem(seatKey);
    return request;
  });
}

addEventListener("pagehide", () => withStorage(() => {
  const own = read(sessionStorage);
  if (own && own.room === readAddress().room) localStorage.setItem(seatKey, JSON.stringify(own));
}));
// The Back button can bring a page to life again, still in its seat.
addEventListener("pageshow", ({ persisted }) => withStorage(() => {
  const own = read(sessionStorage);
  if (persisted && own) claimSeat(own.invite, own.room);
}));

export const savedName = () => withStorage(() => localStorage.getItem(nameKey)) ?? "";
export const saveName = (name) => withStorage(() => localStorage.setItem(nameKey, name));

// readAddress returns the room in the address, which is "" for the menu and null for the lab, and
// the relay's invite if it is not the page's own. They are in the fragment, which no server sees.
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return { room: fields.get("room"), invite: fields.get("relay") };
}

export function writeAddress({ room, invite }) {
  let address = location.pathname;
  if (room === "") address += "#room";
  if (room) address += "#" + new URLSearchParams(invite ? { room, relay: invite } : { room });
  history.replaceState(null, "", address);
}
