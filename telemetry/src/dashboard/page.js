// Names and source only ever become text nodes: nothing here parses HTML.

const byId = id => document.getElementById(id);
const number = value => Math.round(value).toLocaleString("en");
const millis = micros => `${(micros / 1000).toFixed(1)} ms`;
const size = bytes => bytes < 1 << 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
const ratio = (part, whole) => whole ? part / whole : 0;
const percent = share => `${Math.floor(share * 100 + 1e-9)}%`;

let summary;
let shown;
const drawn = new Map();
const orders = { regions: { key: "samples", sign: -1 }, exits: { key: "count", sign: -1 } };

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
  return node;
}

/** Leaves a part alone while its data is the same, which keeps focus and selections. */
function draw(id, data, build) {
  const key = JSON.stringify(data);
  if (drawn.get(id) !== key) byId(id).replaceChildren(...build());
  drawn.set(id, key);
}

async function request(path, parameters = {}) {
  const query = new URLSearchParams(location.search);
  Object.entries(parameters).forEach(([name, value]) => query.set(name, value));
  const response = await fetch(`${path}?${query}`);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function link(file, line) {
  const onclick = () => show(file, line).then(() => byId("source").scrollIntoView({ block: "nearest" }));
  return element("button", { className: "place", title: file, onclick }, `${file.split("/").pop()}:${line}`);
}

async function show(file, line) {
  const choice = shown = { file, line };
  const lines = await request("source", { file }).then(response => response.text()).then(
    text => text.split(/\r\n|\r|\n/), () => []);
  if (shown !== choice) return;
  shown.lines = lines;
  drawSource();
  byId("source").scrollTop = (byId("source").querySelector(".chosen")?.offsetTop ?? 0) - 120;
}

function drawSource() {
  if (!shown?.lines) return;
  const { file, line: chosen, lines } = shown;
  const exits = summary.exits.filter(exit => exit.file === file);
  const types = exit => exit.seen ? `, expected ${exit.expected}, saw ${exit.seen}` : "";
  const mark = exit => element("em", {}, `↳ ${number(exit.count)}+ exits: ${exit.reason}${types(exit)}`);
  byId("file").textContent = file;
  draw("source", [file, chosen, exits], () => !lines.length ? ["This source cannot be shown."] : [
    lines.reduce((all, text, index) => {
      const marks = exits.filter(exit => exit.line === index + 1).map(mark);
      const className = `${marks.length ? "marked" : ""} ${index + 1 === chosen ? "chosen" : ""}`;
      all.append(element("div", { className }, element("small", {}, index + 1), text, ...marks));
      return all;
    }, document.createDocumentFragment()),
  ]);
}

function drawFigures() {
  const { totals, counters } = summary;
  const count = name => counters[name] ?? 0;
  const [waiting, compiling] = [ratio(totals.waited_us, totals.started), ratio(totals.compile_us, totals.installed)];
  const figures = [
    ["Native time", totals.samples ? percent(totals.native_samples / totals.samples) : "–", `${number(totals.samples)} CPU samples`],
    ["Jobs installed", number(totals.installed), `${totals.stale} stale, ${count("jobs_dropped")} dropped, ${count("jobs_failed")} failed`],
    ["Hot to installed", millis(waiting + compiling), `${millis(waiting)} of it waiting`],
    ["Exits", number(count("side_exits")), `${number(count("recompilations"))} recompilations`],
    ["Code memory", size(count("code_bytes_live")), `${size(totals.retired_bytes)} retired, ${size(count("code_bytes_freed"))} freed`],
  ];
  draw("figures", figures, () => figures.map(([name, value, detail]) =>
    element("section", {}, element("small", {}, name), element("b", {}, value), element("small", {}, detail))));
}

function drawCharts() {
  const seconds = summary.timeline;
  const charts = [
    ["Native time", second => ratio(second.native_samples, second.samples), percent],
    ["Compile time", second => second.compile_us, millis],
    ["Exits", second => second.exits, number],
    ["Queue depth", second => second.deepest_queue, number],
  ];
  byId("charts").replaceChildren(...charts.map(([name, read, format]) => {
    const values = seconds.map(read);
    const peak = Math.max(...values);
    const points = values.map((value, index) => `${100 * ratio(index, values.length - 1)},${98 - 94 * value / Math.max(peak, 1)}`).join(" ");
    return element("section", {},
      element("h2", {}, name, element("span", {}, `peak ${format(peak)}`)),
      shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": name },
        shape("polygon", { points: `0,100 ${points} 100,100` }), shape("polyline", { points })),
      element("small", {}, ...[0, -1].map(index => element("span", {}, `${seconds.at(index).second} s`))));
  }));
}

function drawFindings() {
  const { findings } = summary;
  draw("findings", findings, () => !findings.length ? [element("li", {}, "No findings.")] : findings.map(finding =>
    element("li", { className: finding.severity }, element("b", {}, finding.severity),
      finding.place ? link(...finding.place) : "", element("p", {}, finding.text))));
}

/** A column is a title, a key and, for numbers, a format. */
function drawTable(id, columns) {
  const { key: sorted, sign } = orders[id];
  const compare = (a, b) => (a > b) - (a < b);
  const rows = summary[id].toSorted((a, b) => sign * compare(a[sorted], b[sorted]) || a.line - b.line);
  const heading = ([title, key, format]) => {
    const onclick = () => {
      orders[id] = { key, sign: key === sorted ? -sign : format ? -1 : 1 };
      drawAll();
    };
    const ariaSort = key !== sorted ? "none" : sign > 0 ? "ascending" : "descending";
    return element("th", { className: format ? "number" : "", ariaSort }, element("button", { onclick }, title));
  };
  const cell = row => ([, key, format]) => element("td", { className: format ? "number" : "" },
    key === "file" ? link(row.file, row.line) : format ? format(row[key]) : row[key]);
  draw(id, [rows, orders[id]], () =>
    [element("tr", {}, ...columns.map(heading)), ...rows.map(row => element("tr", {}, ...columns.map(cell(row))))]);
}

function drawAll() {
  byId("headline").textContent = summary.headline;
  drawFigures();
  drawCharts();
  drawFindings();
  drawSource();
  drawTable("regions", [
    ["Function", "function"], ["Kind", "kind"], ["Where", "file"], ["State", "status"],
    ["CPU", "samples", samples => percent(ratio(samples, summary.totals.samples))],
    ["Compilations", "compilations", number], ["Waiting", "waited_us", millis], ["Compiling", "compile_us", millis],
    ["Code", "bytes", size],
  ]);
  drawTable("exits", [
    ["Function", "function"], ["Where", "file"], ["Reason", "reason"], ["Expected", "expected"], ["Saw", "seen"],
    ["At least", "count", number],
  ]);
}

async function refresh() {
  const next = await request("summary").then(response => response.json()).catch(() => null);
  setTimeout(refresh, 1000);
  byId("status").className = next ? "" : "ended";
  byId("status").textContent = next ? `● live, ${number(next.seconds)} s` : "● not connected";
  if (!next) return;
  summary = next;
  drawAll();
  const [busiest] = summary.regions;
  const place = summary.findings.find(finding => finding.place)?.place ?? (busiest && [busiest.file, busiest.line]);
  if (!shown && place) show(...place);
}

refresh();
