// What is shown lives in the address, so that a link, a reload and the back button keep it.

export const selection = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function linkTo(chosen) {
  return `#${new URLSearchParams(Object.entries(chosen).filter(([, value]) => value))}`;
}

export function select(changes) {
  location.hash = linkTo({ ...selection(), ...changes });
}
