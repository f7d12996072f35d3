// The page's Go half runs the matches. It is in ../page.

// startEngine loads it. onSave is given each new request that would take the player's seat back.
export async function startEngine(onSave) {
  const go = new Go();
  const { instance } = await WebAssembly.instantiateStreaming(fetch("arena.wasm"), go.importObject);
  go.run(instance); // it returns to us once it has set globalThis.arena
  globalThis.arena.onSave = (text) => onSave(JSON.parse(text));
}

// call runs one of its functions. An error has a sentence for the player as its message,
// and the developer's text as its cause.
export function call(name, argument = {}) {
  const { result, error, cause } = JSON.parse(globalThis.arena[name](JSON.stringify(argument)));
  if (error) throw new Error(error, { cause });
  return result;
}
