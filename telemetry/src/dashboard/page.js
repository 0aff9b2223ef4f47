// Draws the summary, once a second.

import {
  bar, byId, counted, draw, element, form, millis, number, percent, pill, ratio, request, shape, size, statusPill,
} from "./parts.js";
import { drawMarks, hasChoice, show } from "./source.js";

let summary;

function link({ file, line }) {
  const onclick = () => show(file, line).then(() => byId("source").scrollIntoView({ block: "nearest" }));
  return element("button", { className: "place", title: file, onclick }, `${file.split("/").pop()}:${line}`);
}

/** The timeline as an area. Pointing at a second gives its value. */
function chart(name, read, format) {
  const seconds = summary.timeline;
  const values = seconds.map(read);
  const [peak, step] = [Math.max(...values), 100 / Math.max(values.length - 1, 1)];
  const points = values.map((value, index) => `${index * step},${100 - 96 * value / Math.max(peak, 1)}`).join(" ");
  const readout = (value, index) => {
    const [left, right] = [Math.max((index - .5) * step, 0), Math.min((index + .5) * step, 100)];
    const title = shape("title", {}, `${format(value)} at ${seconds[index].second} s`);
    return shape("rect", { x: left, width: right - left, height: 100 }, title);
  };
  return [
    shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": name },
      shape("polygon", { points: `0,100 ${points} ${(values.length - 1) * step},100` }), shape("polyline", { points }),
      ...values.map(readout)),
    element("small", {}, element("span", {}, name), element("span", {}, `peak ${format(peak)}`)),
  ];
}

function drawFigures() {
  const { totals, counters } = summary;
  const count = name => counters[name] ?? 0;
  const [waiting, compiling] = [ratio(totals.waited_us, totals.started), ratio(totals.compile_us, totals.installed)];
  const figure = (tone, name, value, detail, parts) => element("section", { className: tone },
    element("h2", {}, name), element("b", {}, value), element("small", {}, detail), ...parts);
  byId("figures").replaceChildren(
    figure("good", "Native time", totals.samples ? percent(totals.native_samples / totals.samples) : "–",
      `of ${counted(totals.samples, "CPU sample")}`,
      chart(`last ${summary.timeline.length} s`, second => ratio(second.native_samples, second.samples), percent)),
    figure("note", "Exits", number(count("side_exits")), counted(count("recompilations"), "recompilation"),
      chart("a second", second => second.exits, number)),
    figure("accent", "Jobs installed", number(totals.installed),
      `${number(totals.stale)} stale, ${number(count("jobs_dropped"))} dropped, ${number(count("jobs_failed"))} failed`,
      chart("queue", second => second.deepest_queue, number)),
    figure("accent", "Hot to installed", millis(waiting + compiling), `${millis(waiting)} of it waiting`,
      chart("compiling", second => second.compile_us, millis)),
    figure("accent", "Code memory", size(count("code_bytes_live")),
      `${size(totals.retired_bytes)} retired, ${size(count("code_bytes_freed"))} freed`,
      chart("new code", second => second.bytes, size)),
  );
}

function drawList(id, ifEmpty, parts, data = summary[id]) {
  const items = () => summary[id].map((item, index) => element("li", {}, ...parts(item, index)));
  draw(byId(id), data, () => summary[id].length ? items() : [element("li", { className: "empty" }, ifEmpty)]);
}

function drawLists() {
  drawList("findings", "No findings.", ({ severity, place, text }) =>
    [pill(severity, severity), place ? link({ file: place[0], line: place[1] }) : "", element("p", {}, text)]);
  drawList("interpreted", "All hot code is native.", region =>
    [`${region.function} (${region.kind})`, link(region), element("p", { className: "empty" }, `Because ${region.why}.`)]);
  drawList("workers", "No worker has started.", ({ jobs, busy_us, current }, index) => {
    const share = busy_us / 1e6 / summary.seconds;
    const state = `${counted(jobs, "job")} in ${millis(busy_us)}, ${current ? `now compiling ${current.function}` : "now idle"}`;
    return [`Worker ${index + 1}`, element("small", {}, state), bar(share, `${(share * 100).toFixed(1)}% busy`)];
  }, [summary.workers, summary.seconds]);
}

/** A column sorts by its `key`. `cell` draws it, and a number's is given just that value. */
const text = (title, key, cell = key) => ({ title, key, cell, sign: 1, className: "" });
const figure = (title, name, format) =>
  ({ title, key: row => row[name], cell: row => format(row[name]), sign: -1, className: "number" });
const PLACE = [text("Function", row => row.function), text("Where", row => row.file, link)];

/** Makes the headings once, so that they keep the focus, and gives the function that draws the rows. */
function table(id, firstTitle, ifEmpty, columns) {
  let sorted = columns.find(column => column.title === firstTitle);
  let { sign } = sorted;
  const body = element("tbody", {});
  const headings = columns.map(column => {
    const onclick = () => {
      [sorted, sign] = [column, column === sorted ? -sign : column.sign];
      drawRows();
    };
    return element("th", { className: column.className }, element("button", { onclick }, column.title));
  });
  const compare = (a, b) => (a > b) - (a < b);
  const cells = row => columns.map(({ className, cell }) => element("td", { className }, cell(row)));
  function drawRows() {
    const order = sign > 0 ? "ascending" : "descending";
    headings.forEach((heading, index) => heading.ariaSort = columns[index] === sorted ? order : null);
    const rows = (summary?.[id] ?? []).toSorted((a, b) => sign * (compare(sorted.key(a), sorted.key(b)) || a.line - b.line));
    const lines = rows.length ? rows.map(cells) : [[element("td", { className: "empty", colSpan: columns.length }, ifEmpty)]];
    const shownText = lines.map(line => line.map(cell => cell.textContent));
    draw(body, [shownText, rows.map(row => row.file)], () => lines.map(line => element("tr", {}, ...line)));
  }
  byId(id).append(element("thead", {}, element("tr", {}, ...headings)), body);
  return drawRows;
}

const drawRegions = table("regions", "CPU", "Nothing is hot yet.", [
  ...PLACE, text("Kind", form), text("State", row => row.status, statusPill),
  figure("CPU", "samples", samples => bar(ratio(samples, summary.totals.samples))),
  figure("Compilations", "compilations", number), figure("Inlined", "inlined", number),
  figure("Waiting", "waited_us", millis), figure("Compiling", "compile_us", millis), figure("Code", "bytes", size),
]);

const drawExits = table("exits", "At least", "No guard has failed.", [
  ...PLACE, text("Reason", row => row.reason), text("Expected", row => row.expected), text("Saw", row => row.seen),
  figure("At least", "count", number),
]);

async function refresh() {
  const next = await request("summary").then(response => response.json()).catch(() => null);
  setTimeout(refresh, 1000);
  byId("status").replaceChildren(next ? pill("good", `live, ${number(next.seconds)} s`) : pill("problem", "not connected"));
  if (!next) return;
  summary = next;
  byId("headline").textContent = summary.headline;
  [drawFigures, drawLists, drawRegions, drawExits].forEach(drawPart => drawPart());
  drawMarks(summary);
  const [busiest] = summary.regions;
  const place = summary.findings.find(finding => finding.place)?.place ?? (busiest && [busiest.file, busiest.line]);
  if (!hasChoice() && place) show(...place);
}

refresh();
