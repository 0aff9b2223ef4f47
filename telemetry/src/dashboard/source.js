// One file, with its regions and exits marked on their lines.

import { byId, draw, element, form, number, request, statusPill } from "./parts.js";

const KEYWORDS = "abstract as break case catch class const continue default do echo else elseif enum extends final " +
  "finally fn for foreach function if implements instanceof interface match namespace new private protected public " +
  "readonly return static switch throw trait try use while yield";
// It only colours, so it may be wrong. A string ends with its line, which keeps a stray quote from spreading.
const TOKEN = new RegExp([
  String.raw`(?<comment>/\*[^]*?(?:\*/|$)|(?://|#(?!\[)).*)`,
  String.raw`(?<string>'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")`,
  String.raw`(?<variable>\$\w+)`,
  String.raw`(?<keyword>(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
  String.raw`\w+|\s+|[^]`,
].join("|"), "g");

let summary;
/** The file and line that were last asked for. */
let choice;
/** The file that is on the page, and the marks of each of its lines. */
let shown;

export const hasChoice = () => Boolean(choice);

function listing(text) {
  const all = element("div", {});
  const startLine = count => all.appendChild(element("div", { className: "line" }, element("small", {}, count)));
  let count = 1;
  let line = startLine(count);
  for (const { 0: token, groups } of text.replace(/\r\n?/g, "\n").replace(/\n$/, "").matchAll(TOKEN)) {
    const className = Object.keys(groups).find(name => groups[name]);
    token.split("\n").forEach((part, index) => {
      if (index) line = startLine(++count);
      line.append(className ? element("span", { className }, part) : part);
    });
  }
  all.normalize();
  return all;
}

export async function show(file, line) {
  const own = choice = { file, line };
  const text = await request("source", { file }).then(response => response.text()).catch(() => null);
  if (choice !== own) return;
  // A file that is open stays readable after its process has ended.
  if (text !== null || shown?.file !== file) {
    const lines = text === null ? element("p", { className: "empty" }, "This source cannot be shown.") : listing(text);
    shown = { file, lines: lines.children, marks: new Map() };
    byId("source").replaceChildren(lines);
  }
  Object.assign(byId("file"), { textContent: file.split("/").pop(), title: file });
  drawMarks(summary);
  byId("source").querySelector(".chosen")?.classList.remove("chosen");
  const chosen = shown.lines[line - 1];
  chosen?.classList.add("chosen");
  byId("source").scrollTop = (chosen?.offsetTop ?? 0) - 8 * (chosen?.firstChild.offsetHeight ?? 0);
}

export function drawMarks(latest) {
  summary = latest;
  if (!shown) return;
  const byLine = rows => Map.groupBy(rows.filter(row => row.file === shown.file), row => row.line);
  const [regions, exits] = [byLine(summary.regions), byLine(summary.exits)];
  const types = exit => exit.seen ? `, expected ${exit.expected}, saw ${exit.seen}` : "";
  for (const line of new Set([...regions.keys(), ...exits.keys(), ...shown.marks.keys()])) {
    if (!shown.marks.has(line)) shown.marks.set(line, shown.lines[line - 1]?.appendChild(element("span", {})));
    const marks = [
      ...(regions.get(line) ?? []).map(region => statusPill(region, `${form(region)}: ${region.status}`)),
      ...(exits.get(line) ?? []).map(exit => element("em", {}, `↳ ${number(exit.count)}+ exits: ${exit.reason}${types(exit)}`)),
    ];
    if (shown.marks.get(line)) draw(shown.marks.get(line), marks.map(mark => mark.textContent), () => marks);
  }
}
