// Keeps the page current without reloading it, so that the form keeps what is typed.
"use strict";

const form = document.querySelector("form");
const lost = document.getElementById("lost");
let timer, request;

function schedule(delay) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delay);
}

async function refresh() {
  request?.abort();
  const own = (request = new AbortController());
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value)).toString();
  const url = location.pathname + (query && "?" + query);
  history.replaceState(null, "", url);
  try {
    const response = await fetch(url, { signal: AbortSignal.any([own.signal, AbortSignal.timeout(10000)]) });
    if (!response.ok) throw new Error(response.statusText);
    show(new DOMParser().parseFromString(await response.text(), "text/html"));
    lost.hidden = true;
  } catch {
    if (own.signal.aborted) return;
    lost.hidden = false;
  }
  if (form.live.checked) schedule(2000);
}

function show(page) {
  const selection = getSelection();
  for (const part of document.querySelectorAll("[data-live]")) {
    const beingCopied = !selection.isCollapsed && selection.containsNode(part, true);
    if (!beingCopied) part.replaceWith(page.getElementById(part.id));
  }
}

form.addEventListener("input", () => schedule(150));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  schedule(0);
});
if (form.live.checked) schedule(2000);
