const scores = new Map(data.scores.map(([name, value]) => [name, value]));
const changes = new Map(data.scores.filter((row) => row[2]).map(([name, , change]) => [name, change]));
const signed = (value) => (value > 0 ? "+" : "") + figure(value);

function panel(title, remark, content, wide = false) {
  $("panels").append(html("section", { class: wide ? "wide" : "" }, html("h2", {}, title, html("small", {}, remark)), content));
}

function headline([name, , title, unit]) {
  const change = changes.get(name);
  const interval = change?.interval ? ` ± ${figure(change.interval[1] - change.change)}` : "";
  const verdict = change && html("div", { class: change.verdict }, change.verdict === "same" ? "same" : `${signed(change.change)}${interval} ${change.verdict}`);
  const value = html("b", {}, figure(scores.get(name)));
  return html("div", { class: "headline", title: name }, html("small", {}, title), value, ` ${unit}`, verdict ?? null);
}

function curves() {
  const series = data.curves.flatMap(([name, runs]) =>
    runs.map((curve, run) => ({ points: curve.map((precision, recall) => [recall, 100 * precision]), colour: css(colours.get(name)), dashed: run > 0 })));
  const chart = lineChart(series, { xMax: 100, yMax: 100, xTitle: "recall, %", yTitle: "precision, %" });
  panel("Precision and recall", `from above${changes.size ? "; the baseline is dashed" : ""}`, [chart, ...data.curves.map(([name]) => key(name))]);
}

function ranges() {
  const rows = data.curves.flatMap(([name]) =>
    data.bands.filter((band) => scores.has(`ap/${name}/bev/${band}`)).map((band, row) => [
      row ? "" : key(name),
      band,
      ...["bev", "3d"].map((measure) => meter(scores.get(`ap/${name}/${measure}/${band}`), colours.get(name))),
      ...["objects", "missed", "false", "position_error", "heading_error"].map((part) => figure(scores.get(`boxes/${name}/${part}/${band}`))),
    ]));
  panel("Errors by range", "", table(["", "Range", "BEV AP", "3D AP", "Objects", "Missed", "False", "Offset\u00a0(m)", "Turn\u00a0(°)"], rows));
}

function confusion({ names, points, rows }) {
  const cell = (count, row, column) => {
    const share = count / points[row];
    const background = css(row === column ? [64, 150, 255] : RED, 0.85 * Math.sqrt(share));
    return html("td", { style: `background: ${background}`, title: `${count} points` }, share >= 0.005 ? (100 * share).toFixed(0) : "");
  };
  const lines = names.flatMap((name, row) =>
    points[row] ? [[key(name), meter(scores.get(`iou/${name}`), colours.get(name)), ...rows[row].map((count, column) => cell(count, row, column))]] : []);
  panel("Point labels", "what each true class was called, in %", table(["", "IoU", ...names], lines, { class: "matrix" }));
}

function latency() {
  const series = data.latency.map((points, run) => ({ points, colour: run ? "var(--dim)" : "var(--accent)", dashed: run > 0 }));
  const [xMax, slowest] = [0, 1].map((axis) => Math.max(1, ...data.latency.flat().map((point) => point[axis])));
  const remark = ["p50", "p90", "p99", "max"].map((name) => `${name} ${scores.get(`latency/${name}`)?.toFixed(1)} ms`).join(" · ");
  const wide = $("panels").childElementCount % 2 === 0;
  panel("Latency", remark, lineChart(series, { xMax, yMax: 1.1 * slowest, xTitle: "frame", yTitle: "ms", ...(wide && { width: 1300, height: 220 }) }), wide);
}

function bags() {
  const row = ([name, own]) =>
    typeof own === "string" ? [name, html("td", { class: "failed", colspan: data.headlines.length, style: "text-align: left" }, own)] : [name, ...own.map(figure)];
  panel("Recordings", "", table(["", ...data.headlines.map(([, group, title]) => `${group}: ${title}`)], data.bags.map(row)), true);
}

function allScores() {
  const holder = html("div", { class: "scroll" });
  const row = ([name, value, change]) => [
    name,
    figure(value),
    ...(change ? [figure(change.baseline), signed(change.change), change.interval?.map(signed).join(" to ") ?? "–", html("td", { class: change.verdict }, change.verdict)] : []),
  ];
  const headings = ["Score", "Value", ...(changes.size ? ["Baseline", "Change", "95% interval", ""] : [])];
  const list = (text) => holder.replaceChildren(table(headings, data.scores.filter((line) => `${line[0]} ${line[2]?.verdict}`.includes(text)).map(row)));
  const placeholder = changes.size ? "filter, such as worse" : "filter";
  list("");
  panel("Every score", "", [html("input", { type: "search", placeholder, input: (event) => list(event.target.value) }), holder], true);
}

document.title = `${data.title} · pointsight`;
$("title").textContent = data.title;
$("subtitle").textContent = data.subtitle;
$("footer").textContent = `Made by pointsight ${data.version}. The view holds ${data.view.frames.length} of ${data.view.count} frames, thinned; the scores use them all.`;
$("notes").append(
  ...data.gates.map(([text, passed]) => html("p", { class: passed ? "passed" : "failed" }, `${passed ? "Passed" : "Failed"}: ${text}`)),
  ...data.bags.filter(([, own]) => typeof own === "string").slice(0, 10).map(([name, why]) => html("p", { class: "failed" }, `${name} is not in the scores: ${why}`)),
  ...data.notes.map((text) => html("p", { class: "note" }, text)),
);
for (const group of new Set(data.headlines.map((line) => line[1]))) {
  const lines = data.headlines.filter((line) => line[1] === group).map(headline);
  $("headlines").append(html("div", { class: "card" }, html("h2", {}, group), html("div", {}, lines)));
}
if (data.curves.length) [curves, ranges].forEach((add) => add());
if (data.confusion) confusion(data.confusion);
if (data.latency[0].length) latency();
if (data.bags.length) bags();
allScores();

$("worst").hidden = !data.view.worst.length;
$("worst").append(...data.view.worst.map((index) => {
  const frame = data.view.frames[index];
  return html("button", { click: () => viewer.show(index) }, frame.name, html("small", {}, faults(frame).join(" · ")));
}));
$("stage").hidden = !data.view.frames.length;
const viewer = data.view.frames.length ? new Viewer(data.view) : null;
