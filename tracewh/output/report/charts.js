// Each chart takes its block and the element to draw in. Names pass through `label`.
"use strict";

const [BLUE, ORANGE, GREEN, PURPLE, RED, GOLD, GREY] =
  ["#2f6fd0", "#e8801a", "#2a9d6f", "#8a63c9", "#d6455d", "#c9a400", "#b4bcc8"];
const PALETTE = [BLUE, ORANGE, GREEN, PURPLE, RED, GOLD];
const COLOURS = {
  "Compute kernels": BLUE, "GPU compute": BLUE, compute: BLUE,
  Communication: ORANGE, communication: ORANGE,
  Copies: "#27b0c9", memory: "#27b0c9", Memsets: "#9adbe8",
  "Host ops": GREEN, Host: GREEN, op: GREEN, annotation: "#6b7f94",
  "Runtime calls": PURPLE, runtime: PURPLE, "Launch delay": RED,
  "Data loading": RED, "Kernel gaps": GOLD, Other: GREY, Idle: GREY,
};
const title = (text) => ({ text, standoff: 8 });
const largest = (values) => values.reduce((a, b) => Math.max(a, b ?? 0), 0);

function plot(target, traces, layout) {
  const axis = (own) => ({ gridcolor: "#edf0f4", zeroline: false, automargin: true, ...own });
  target.style.height = `${layout.height}px`;
  return Plotly.react(target, traces, {
    font: { family: "system-ui, sans-serif", size: 12, color: "#1d2733" },
    margin: { l: 10, r: 10, t: 30, b: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    hovermode: "closest",
    hoverlabel: { align: "left", bgcolor: "white", font: { color: "#1d2733" } },
    ...layout, xaxis: axis(layout.xaxis), yaxis: axis(layout.yaxis),
  }, {
    responsive: true, displaylogo: false, showTips: false, doubleClick: "reset",
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  });
}

function stack({ by, keys, series }, target) {
  const totals = keys.map((_, at) => series.reduce((sum, [, values]) => sum + values[at], 0));
  const [size, unit] = unitOf(largest(totals), TIME_UNITS);
  const lying = keys.length <= 16;
  const names = keys.map((key) => (lying ? `${by} ${key}` : String(key)));
  const traces = series.map(([name, values]) => ({
    type: "bar", name, orientation: lying ? "h" : "v", marker: { color: COLOURS[name] },
    [lying ? "y" : "x"]: names, [lying ? "x" : "y"]: values.map((ns) => ns / size),
    text: values.map((ns, at) =>
      lying && ns > 0.04 * largest(totals) ? `${Math.round((100 * ns) / totals[at])}%` : ""),
    textposition: "inside", insidetextanchor: "middle", textangle: 0, hoverinfo: "text",
    hovertext: values.map((ns, at) =>
      `${by} ${keys[at]}<br>${name}: ${duration(ns)} of ${duration(totals[at])}`),
  }));
  const time = { ticksuffix: ` ${unit}` };
  return plot(target, traces, {
    barmode: "stack", showlegend: true, bargap: keys.length > 100 ? 0 : 0.25,
    height: lying ? 70 + 32 * keys.length : 340,
    xaxis: lying ? time : { type: "category", title: title(by), nticks: 24 },
    yaxis: lying ? { type: "category", autorange: "reversed", ticksuffix: " " } : time,
  });
}

function changes({ rows }, target) {
  const [size, unit] = unitOf(largest(rows.map(([, ns]) => Math.abs(ns))), TIME_UNITS);
  const places = rows.map((_, at) => at);
  return plot(target, [{
    type: "bar", orientation: "h", y: places, x: rows.map(([, ns]) => ns / size),
    marker: { color: rows.map(([, ns]) => (ns > 0 ? RED : GREEN)) }, hoverinfo: "text",
    hovertext: rows.map(([name, ns]) => `${label(name ?? "")}<br>${cellText("delta_ns", ns)}`),
  }], {
    height: 90 + 26 * rows.length,
    xaxis: { ticksuffix: ` ${unit}`, zeroline: true, title: title("significant changes, per step") },
    yaxis: {
      tickvals: places, ticktext: rows.map(([name]) => label(name ?? "", 50) + " "),
      autorange: "reversed",
    },
  });
}

// The spans between two times. Neighbours a few pixels wide become one, to keep zooming quick.
function visibleSpans(block, from, to, pixel) {
  const spans = [];
  block.ts_ns.forEach((start, at) => {
    const end = start + block.width_ns[at];
    if (end < from || start > to) return;
    const last = spans.at(-1), lane = block.lane[at], thin = end - start < 4 * pixel;
    const joins = thin && last?.thin && last.lane === lane &&
      (block.kind[last.at] === block.kind[at] || Math.min(end - start, last.end - last.start) < pixel / 2);
    if (joins && start - last.end < pixel && end - last.start < 24 * pixel) {
      last.end = Math.max(last.end, end);
      last.events += block.events[at];
      last.ns += block.dur_ns[at];
      if (block.dur_ns[at] > block.dur_ns[last.at]) last.at = at;
    } else {
      spans.push({ at, lane, start, end, thin, events: block.events[at], ns: block.dur_ns[at] });
    }
  });
  return spans;
}

async function timeline(block, target) {
  const [size, unit] = unitOf(block.window_ns, TIME_UNITS);
  const rows = [], tickvals = [], ticktext = [];
  block.lanes.forEach(([side, track, name], at) => {
    const isFirst = !at || block.lanes[at - 1][0] !== side || block.lanes[at - 1][1] !== track;
    rows.push((rows.at(-1) ?? 0) + (isFirst ? 1.5 : 1));
    if (isFirst) tickvals.push(rows[at]), ticktext.push(label(name, 28) + " ");
  });
  const whole = [0, block.window_ns / size], bottom = rows.at(-1) ?? 1;
  const draw = (range) => {
    const [from, to] = range.map((time) => time * size);
    const pixel = (to - from) / Math.max(target.clientWidth - 130, 300);
    const spans = visibleSpans(block, from, to, pixel);
    const strong = (s) => block.on_path[s.at] || block.lanes[s.lane][0] === 0;
    const name = (s) => block.names[block.name[s.at]];
    const room = (s) => (Math.min(s.end, to) - Math.max(s.start, from)) / pixel;
    return plot(target, [{
      type: "bar", orientation: "h", width: 0.92, y: spans.map((s) => rows[s.lane]),
      base: spans.map((s) => Math.max(s.start, from) / size),
      x: spans.map((s) => (room(s) * pixel) / size),
      marker: {
        color: spans.map((s) => (COLOURS[block.kind[s.at]] ?? GREY) + (strong(s) ? "" : "66")),
        line: { color: "white", width: spans.map((s) => (room(s) > 8 ? 0.5 : 0)) },
      },
      text: spans.map((s) => (room(s) > 45 ? label(name(s), Math.floor(room(s) / 6.8)) : "")),
      textposition: "inside", insidetextanchor: "start", textangle: 0, constraintext: "none",
      textfont: { size: 11, color: spans.map((s) => (strong(s) ? "white" : "#1d2733")) },
      hoverinfo: "text",
      hovertext: spans.map((s) =>
        (s.events > 1 ? `${count(s.events)} short events, such as<br>` : "") +
        `${label(name(s))}<br>${block.kind[s.at]}, ${duration(s.ns)}` +
        (strong(s) ? "<br>wholly or partly on the critical path" : "")),
    }], {
      height: 60 + 21 * bottom, barmode: "overlay",
      xaxis: { range: [...range], ticksuffix: ` ${unit}`, showgrid: true, exponentformat: "none" },
      yaxis: { tickvals, ticktext, range: [bottom + 0.7, 0.8], fixedrange: true, showgrid: false },
    });
  };
  await draw(whole);
  target.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change) draw([change["xaxis.range[0]"], change["xaxis.range[1]"]]);
    else if ("xaxis.range" in change || change["xaxis.autorange"]) draw(whole);
  });
}

function flame({ graphs }, target) {
  const warm = (name) => {
    const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 997, 0);
    return `hsl(${12 + (hash % 36)}, 88%, ${68 + (hash % 13)}%)`;
  };
  const draw = ([, frames], chosen) => {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
    const depths = [];
    frames.forEach(([, parent]) => depths.push(parent == null ? 1 : depths[parent] + 1));
    const levels = Math.min(largest(depths), 12);
    return plot(target, [{
      type: "icicle", branchvalues: "total", tiling: { orientation: "v", pad: 0 }, maxdepth: levels,
      ids: frames.map((_, at) => `n${at}`), labels: frames.map(([name]) => label(name || " ", 60)),
      parents: frames.map(([, parent]) => (parent == null ? "" : `n${parent}`)),
      values: frames.map((frame) => frame[2]), textposition: "middle left", leaf: { opacity: 1 },
      marker: { colors: frames.map(([name]) => warm(name)), line: { width: 0.5, color: "white" } },
      hoverinfo: "text",
      hovertext: frames.map(([name, , ns, calls]) =>
        `${label(name)}<br>${duration(ns)}, ${percent((100 * ns) / frames[0][2])}` +
        (calls ? `, ${count(calls)} calls` : "")),
    }], { height: 40 + 26 * levels, margin: { l: 0, r: 0, t: 26, b: 4 } });
  };
  const buttons = graphs.map((graph, at) => {
    const button = element("button", "", graph[0]);
    button.onclick = () => (Plotly.purge(target), draw(graph, at));
    return button;
  });
  target.before(element("div", "tools", ...buttons));
  return draw(graphs[0], 0);
}

function roofline({ points, gb_per_s }, target) {
  const longest = largest(points.map((p) => p.gpu_ns));
  const kinds = ["matmul", "convolution", "attention", "elementwise", "norm", "reduction"];
  const traces = [...new Set(points.map((p) => p.category))].map((category) => {
    const own = points.filter((p) => p.category === category);
    return {
      type: "scatter", mode: "markers", name: label(String(category)), hoverinfo: "text",
      x: own.map((p) => p.intensity), y: own.map((p) => p.tflops),
      marker: {
        color: PALETTE[kinds.indexOf(category)] ?? GREY, opacity: 0.65,
        size: own.map((p) => Math.max(4, 32 * Math.sqrt(p.gpu_ns / longest))),
      },
      hovertext: own.map((p) => `${label(p.name)}<br>${label(p.shapes)}<br>` +
        `${digits(p.tflops)} TFLOP/s, ${duration(p.gpu_ns)}`),
    };
  });
  const xs = points.map((p) => p.intensity), slope = gb_per_s / 1e3;
  const peaks = gb_per_s ? [...new Set(points.map((p) => p.peak_tflops).filter(Boolean))] : [];
  const right = 3 * Math.max(...xs, ...peaks.map((peak) => peak / slope));
  for (const peak of peaks) {
    const left = Math.min(...xs, peak / slope) / 2;
    traces.push({
      type: "scatter", mode: "lines+text", showlegend: false, hoverinfo: "skip",
      x: [left, peak / slope, right], y: [left * slope, peak, peak], textposition: "top left",
      text: ["", "", `${digits(peak)} TFLOP/s`], line: { color: "#6b7f94", width: 1.5 },
    });
  }
  const log = (text) => ({ type: "log", dtick: 1, exponentformat: "none", title: title(text) });
  const roof = gb_per_s ? ` (the slope is ${count(gb_per_s)} GB/s)` : "";
  return plot(target, traces, {
    height: 420, showlegend: true, xaxis: log(`FLOPs per byte${roof}`), yaxis: log("TFLOP/s"),
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemsizing: "constant" },
  });
}

function memory({ lines }, target) {
  const all = lines.flatMap((line) => line.points);
  const [time, timeUnit] = unitOf(largest(all.map((p) => p[0])), TIME_UNITS);
  const [size, sizeUnit] = unitOf(largest(all.map((p) => p[1])), SIZE_UNITS);
  let device = -1;
  return plot(target, lines.map((line) => ({
    type: "scatter", mode: "lines", name: label(line.label),
    x: line.points.map((p) => p[0] / time), y: line.points.map((p) => p[1] / size),
    line: {
      shape: "hv", width: 1.5, dash: line.is_reserved ? "dot" : "solid",
      color: PALETTE[(line.is_reserved ? device : ++device) % PALETTE.length],
    },
  })), {
    height: 300, showlegend: true,
    xaxis: { ticksuffix: ` ${timeUnit}`, title: title("since the first memory event") },
    yaxis: { ticksuffix: ` ${sizeUnit}`, rangemode: "tozero" },
  });
}

function heat({ by, ranks, keys, waits }, target) {
  const most = largest(waits.flat());
  const [size, unit] = unitOf(most, TIME_UNITS);
  const gap = ranks.length <= 64 ? 1 : 0;
  return plot(target, [{
    type: "heatmap", x: keys, y: ranks.map(String), zmin: 0, zmax: most / size || 1,
    z: waits.map((row) => row.map((ns) => (ns == null ? null : ns / size))),
    colorscale: [[0, "#fdf3e3"], [0.5, "#f0973a"], [1, "#8f2d0c"]], xgap: gap, ygap: gap,
    colorbar: { ticksuffix: ` ${unit}`, thickness: 12, outlinewidth: 0 }, hoverongaps: false,
    hovertemplate: `rank %{y}, ${by} %{x}<br>waited %{z:.3~f} ${unit}<extra></extra>`,
  }], {
    height: Math.max(Math.min(110 + 26 * ranks.length, 560), ranks.length + 90),
    xaxis: { type: "category", title: title(by), showgrid: false, nticks: 20 },
    yaxis: { type: "category", title: title("rank"), showgrid: false, autorange: "reversed" },
  });
}

const CHARTS = { stack, changes, timeline, flame, roofline, memory, heat };
