// What the page is made of. Names and source only ever become text nodes: nothing here or elsewhere parses HTML.

export const byId = id => document.getElementById(id);
export const number = value => Math.round(value).toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const millis = micros => `${(micros / 1000).toFixed(1)} ms`;
export const size = bytes => bytes < 1 << 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
export const ratio = (part, whole) => whole ? part / whole : 0;
export const percent = share => `${Math.floor(share * 100 + 1e-9)}%`;
export const form = region => region.trace ? `${region.kind} trace` : region.kind;

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
  return node;
}

export const pill = (tone, text) => element("span", { className: `pill ${tone}` }, text);

const TONES = { native: "good", failed: "problem", blacklisted: "problem", stale: "quiet", unlinked: "quiet" };
export const statusPill = (region, text = region.status) => pill(TONES[region.status] ?? "note", text);

export function bar(share, text = percent(share)) {
  const node = element("span", { className: "bar" });
  node.style.setProperty("--share", `${share * 100}%`);
  return element("span", {}, text, node);
}

const drawn = new WeakMap();

/** Leaves a part alone while its data is the same, which keeps focus and selections. */
export function draw(node, data, build) {
  const key = JSON.stringify(data);
  if (drawn.get(node) !== key) node.replaceChildren(...build());
  drawn.set(node, key);
}

/** Passes on the page's own query, which has the token. */
export async function request(path, parameters = {}) {
  const query = new URLSearchParams(location.search);
  Object.entries(parameters).forEach(([name, value]) => query.set(name, value));
  const response = await fetch(`${path}?${query}`);
  if (!response.ok) throw new Error(await response.text());
  return response;
}
