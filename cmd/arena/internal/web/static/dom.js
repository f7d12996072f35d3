export const $ = (id) => document.getElementById(id);

// fromTemplate returns a copy of the first element in a template.
export function fromTemplate(id) {
  return $(id).content.firstElementChild.cloneNode(true);
}

// setText leaves text alone that has not changed, so that it can be selected, and a
// screen reader says it once.
export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

// fill sets the text of each element whose data-field is a key of fields.
export function fill(parent, fields) {
  for (const element of parent.querySelectorAll("[data-field]")) setText(element, fields[element.dataset.field]);
}

// say puts a message at the top of the page.
export function say(text, isError = false) {
  setText($("message"), text);
  $("message").classList.toggle("error", isError);
}
