// A line chart. Each series has points [x, y], a colour, and may be dashed.
function lineChart(series, { xMax, yMax, xTitle, yTitle, height = 280, width = 640 }) {
  const [left, right, top, bottom] = [46, width - 14, 10, height - 36];
  const x = (value) => left + (value / xMax) * (right - left);
  const y = (value) => bottom - (value / yMax) * (bottom - top);
  const chart = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${yTitle} by ${xTitle}` });
  for (const tick of ticks(yMax)) {
    chart.append(svg("line", { x1: left, x2: right, y1: y(tick), y2: y(tick), stroke: "var(--line)" }));
    chart.append(svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, String(tick)));
  }
  for (const tick of ticks(xMax)) {
    chart.append(svg("text", { x: x(tick), y: bottom + 15, "text-anchor": "middle" }, String(tick)));
  }
  chart.append(svg("text", { x: (left + right) / 2, y: height - 3, "text-anchor": "middle" }, xTitle));
  chart.append(svg("text", { transform: `translate(11 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, yTitle));
  for (const { points, colour, dashed } of series) {
    const line = { fill: "none", stroke: colour, "stroke-width": dashed ? 1.2 : 2, "stroke-linejoin": "round" };
    const path = points.map(([a, b]) => `${x(a).toFixed(1)},${y(b).toFixed(1)}`).join(" ");
    chart.append(svg("polyline", { ...line, points: path, "stroke-dasharray": dashed ? "4 4" : "none" }));
  }
  return chart;
}

function ticks(most) {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = Math.max(1, power * [1, 2, 5, 10].find((factor) => power * factor * 6 >= most));
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
}

// A table cell that is filled from the left in proportion to a percentage.
function meter(percent, rgb) {
  const colour = css(rgb, 0.35);
  const background = `linear-gradient(90deg, ${colour} ${percent}%, transparent ${percent}%) center / 92% 68% no-repeat`;
  return html("td", { style: `background: ${background}; min-width: 76px` }, percent?.toFixed(1) ?? "–");
}
