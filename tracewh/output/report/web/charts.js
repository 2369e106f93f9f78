// Each chart turns its block into a figure for plots.js. Names pass through `label`.

import { coloursOf, GREY, PALETTE, SLATE } from "report/colours.js";
import {
  count,
  digits,
  duration,
  label,
  largest,
  SIZE_UNITS,
  TIME_UNITS,
  unitOf,
} from "report/text.js";

const title = (text) => ({ text, standoff: 8 });
const figure = (traces, layout) => ({ traces, ...layout });

function stack({ by, keys, series }) {
  const totals = keys.map((_, at) => series.reduce((sum, [, values]) => sum + values[at], 0));
  const [size, unit] = unitOf(largest(totals), TIME_UNITS);
  const lying = by === "rank" && keys.length <= 16;
  const colours = coloursOf(series.map(([name]) => name));
  const names = keys.map((key) => (lying ? `${by} ${key}` : String(key)));
  const traces = series.map(([name, values], place) => ({
    type: "bar",
    name: label(name),
    orientation: lying ? "h" : "v",
    marker: { color: colours[place] },
    [lying ? "y" : "x"]: names,
    [lying ? "x" : "y"]: values.map((ns) => ns / size),
    text: values.map((ns, at) =>
      lying && ns > 0.04 * largest(totals) ? `${Math.round((100 * ns) / totals[at])}%` : ""
    ),
    textposition: "inside",
    insidetextanchor: "middle",
    textangle: 0,
    hoverinfo: "text",
    hovertext: values.map((ns, at) =>
      `${by} ${keys[at]}<br>${label(name)}: ${duration(ns)}` +
      (ns < totals[at] ? ` of ${duration(totals[at])}` : "")
    ),
  }));
  const time = { ticksuffix: ` ${unit}` };
  return figure(traces, {
    barmode: "stack",
    showlegend: series.length > 1 || lying,
    bargap: keys.length > 100 ? 0 : 0.25,
    height: lying ? 70 + 32 * keys.length : 240,
    xaxis: lying ? time : { type: "category", title: title(by), nticks: 24 },
    yaxis: lying ? { type: "category", autorange: "reversed", ticksuffix: " " } : time,
  });
}

function roofline({ points, gb_per_s }) {
  const longest = largest(points.map((p) => p.gpu_ns));
  const kinds = ["matmul", "convolution", "attention", "elementwise", "norm", "reduction"];
  const traces = [...new Set(points.map((p) => p.category))].map((category) => {
    const own = points.filter((p) => p.category === category);
    return {
      type: "scatter",
      mode: "markers",
      name: label(String(category)),
      hoverinfo: "text",
      x: own.map((p) => p.intensity),
      y: own.map((p) => p.tflops),
      marker: {
        color: PALETTE[kinds.indexOf(category)] ?? GREY,
        opacity: 0.65,
        size: own.map((p) => Math.max(4, 32 * Math.sqrt(p.gpu_ns / longest))),
      },
      hovertext: own.map((p) =>
        `${label(p.name)}<br>${label(p.shapes)}<br>` +
        `${digits(p.tflops)} TFLOP/s, ${duration(p.gpu_ns)}`
      ),
    };
  });
  const xs = points.map((p) => p.intensity), slope = gb_per_s / 1e3;
  const peaks = gb_per_s ? [...new Set(points.map((p) => p.peak_tflops).filter(Boolean))] : [];
  const right = 3 * Math.max(...xs, ...peaks.map((peak) => peak / slope));
  for (const peak of peaks) {
    const left = Math.min(...xs, peak / slope) / 2;
    traces.push({
      type: "scatter",
      mode: "lines+text",
      showlegend: false,
      hoverinfo: "skip",
      x: [left, peak / slope, right],
      y: [left * slope, peak, peak],
      textposition: "top left",
      text: ["", "", `${digits(peak)} TFLOP/s`],
      line: { color: SLATE, width: 1.5 },
    });
  }
  const log = (text) => ({ type: "log", dtick: 1, exponentformat: "none", title: title(text) });
  const roof = gb_per_s ? ` (the slope is ${count(gb_per_s)} GB/s)` : "";
  return figure(traces, {
    height: 420,
    showlegend: true,
    xaxis: log(`FLOPs per byte${roof}`),
    yaxis: log("TFLOP/s"),
  });
}

function memory({ lines }) {
  const all = lines.flatMap((line) => line.points);
  const [time, timeUnit] = unitOf(largest(all.map((p) => p[0])), TIME_UNITS);
  const [size, sizeUnit] = unitOf(largest(all.map((p) => p[1])), SIZE_UNITS);
  let device = -1;
  return figure(
    lines.map((line) => ({
      type: "scatter",
      mode: "lines",
      name: label(line.label),
      x: line.points.map((p) => p[0] / time),
      y: line.points.map((p) => p[1] / size),
      line: {
        shape: "hv",
        width: 1.5,
        dash: line.is_reserved ? "dot" : "solid",
        color: PALETTE[(line.is_reserved ? device : ++device) % PALETTE.length],
      },
    })),
    {
      height: 300,
      showlegend: true,
      xaxis: { ticksuffix: ` ${timeUnit}`, title: title("since the first memory event") },
      yaxis: { ticksuffix: ` ${sizeUnit}`, rangemode: "tozero" },
    },
  );
}

function heat({ by, ranks, keys, waits }) {
  const most = largest(waits.flat());
  const [size, unit] = unitOf(most, TIME_UNITS);
  const gap = ranks.length <= 64 ? 1 : 0;
  return figure([{
    type: "heatmap",
    x: keys,
    y: ranks.map(String),
    zmin: 0,
    zmax: most / size || 1,
    z: waits.map((row) => row.map((ns) => (ns == null ? null : ns / size))),
    colorscale: [[0, "rgba(240, 151, 58, 0.1)"], [0.5, "#f0973a"], [1, "#c2410c"]],
    xgap: gap,
    ygap: gap,
    colorbar: { ticksuffix: ` ${unit}`, thickness: 12, outlinewidth: 0 },
    hoverongaps: false,
    hovertemplate: `rank %{y}, ${by} %{x}<br>waited %{z:.3~f} ${unit}<extra></extra>`,
  }], {
    height: Math.max(Math.min(110 + 26 * ranks.length, 560), ranks.length + 90),
    xaxis: { type: "category", title: title(by), showgrid: false, nticks: 20 },
    yaxis: { type: "category", title: title("rank"), showgrid: false, autorange: "reversed" },
  });
}

export const CHARTS = { stack, roofline, memory, heat };
