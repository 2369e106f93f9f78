// Paints the rows in view on a canvas.

import { colourOf, themed } from "report/colours.js";
import { TIME_UNITS, unitOf } from "report/text.js";
import { AXIS_PX, ROW_PX } from "report/timeline/scene.js";

const FONT = "12px system-ui, sans-serif", FAINT = 0.18, LETTER_PX = 6.4;

export function paint(canvas, { scene, rows, view, light, chosen, marquee }) {
  const { clientWidth: width, clientHeight: height } = canvas, pen = canvas.getContext("2d");
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: FONT, textBaseline: "middle" });
  view.left = scene.ranks.length > 1 ? 176 : 130;
  view.width = Math.max(width - view.left - 1, 1);
  axis(pen, view, height);
  labels(pen, rows, view, width);

  pen.beginPath();
  pen.rect(view.left, AXIS_PX, view.width + 1, height);
  pen.clip();
  bands(pen, rows, view, light?.stretches ?? []);
  const colours = scene.texts.map(colourOf), ink = themed("ink"), hatch = hatching(pen);
  for (const row of rows) {
    const thin = new Pixels(pen, row.y);
    for (const span of row.spans) {
      const left = view.x(scene.start(span)), right = view.x(scene.end(span));
      if (right < view.left || left > width) continue;
      const colour = colours[scene.spans.class[span]], isLit = !light || light.has(span);
      if (right - left < 1) thin.add(left, scene.spans.dur_ns[span], colour, isLit);
      else block(pen, { scene, view, span, y: row.y, colour, isLit, ink, hatch });
    }
    thin.flush();
    if (chosen?.row === row) {
      const left = Math.max(view.x(scene.start(chosen.span)), -9),
        right = Math.min(view.x(scene.end(chosen.span)), width + 9);
      Object.assign(pen, { globalAlpha: 1, strokeStyle: ink, lineWidth: 2 });
      pen.strokeRect(left - 1, row.y, right - left + 2, ROW_PX - 1);
    }
  }
  if (marquee) {
    Object.assign(pen, { globalAlpha: 0.2, fillStyle: themed("accent") });
    pen.fillRect(marquee[0], 0, marquee[1] - marquee[0], height);
  }
}

// Where several spans share a pixel, it takes the colour that has most of their time.
class Pixels {
  weights = new Map();

  constructor(pen, y) {
    Object.assign(this, { pen, y });
  }

  add(x, ns, colour, isLit) {
    if (Math.floor(x) !== this.x) this.flush();
    this.x = Math.floor(x);
    if (isLit && !this.isLit) this.weights.clear();
    this.isLit ||= isLit;
    if (isLit === this.isLit) this.weights.set(colour, (this.weights.get(colour) ?? 0) + ns);
  }

  flush() {
    if (this.weights.size) {
      const [colour] = [...this.weights].reduce((a, b) => (b[1] > a[1] ? b : a));
      Object.assign(this.pen, { globalAlpha: this.isLit ? 1 : FAINT, fillStyle: colour });
      this.pen.fillRect(this.x, this.y, 1, ROW_PX - 1);
    }
    this.weights.clear();
    this.isLit = false;
  }
}

function block(pen, { scene, view, span, y, colour, isLit, ink, hatch }) {
  const x = (ns) => Math.min(Math.max(view.x(ns), view.left - 2), view.left + view.width + 2);
  const left = x(scene.start(span)), width = x(scene.end(span)) - left;
  Object.assign(pen, { globalAlpha: isLit ? 1 : FAINT, fillStyle: colour });
  pen.fillRect(left, y, width > 4 ? width - 0.5 : width, ROW_PX - 1);
  const waited = x(scene.start(span) + (scene.spans.wait_ns[span] ?? 0)) - left;
  if (waited >= 1) {
    pen.fillStyle = hatch;
    pen.fillRect(left, y, waited, ROW_PX - 1);
  }
  if (width < 36) return;
  const text = (waited > 60 ? "waits in " : "") + scene.label(span),
    room = Math.floor((width - 8) / LETTER_PX);
  Object.assign(pen, { globalAlpha: isLit ? 1 : 0.55, fillStyle: isLit ? "white" : ink });
  pen.fillText(
    text.length > room ? `${text.slice(0, room - 1)}…` : text,
    left + 4,
    y + ROW_PX / 2,
    width - 6,
  );
}

function hatching(pen) {
  const tile = new OffscreenCanvas(8, 8), own = tile.getContext("2d");
  own.fillStyle = "rgba(0, 0, 0, 0.42)";
  for (let row = 0; row < 8; row++) {
    for (const shift of [0, 8]) own.fillRect(7 - row - shift, row, 4, 1);
  }
  return pen.createPattern(tile, "repeat");
}

function bands(pen, rows, view, stretches) {
  Object.assign(pen, { globalAlpha: 0.45, fillStyle: themed("band") });
  const tops = new Map(rows.toReversed().map(({ rank, y }) => [rank, y]));
  const bottoms = new Map(rows.map(({ rank, y }) => [rank, y + ROW_PX]));
  for (const [rank, from, to] of stretches) {
    if (!tops.has(rank) || to < view.from || from > view.to) continue;
    const left = view.x(Math.max(from, view.from)), top = tops.get(rank) - 3;
    pen.fillRect(left, top, view.x(Math.min(to, view.to)) - left, bottoms.get(rank) + 2 - top);
  }
}

function axis(pen, view, height) {
  const rough = view.length / Math.max(view.width / 110, 1),
    power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const [size, unit] = unitOf(view.to, TIME_UNITS);
  const decimals = Math.max(0, Math.ceil(-Math.log10(gap / size) - 1e-9));
  const [line, soft] = [themed("line"), themed("soft")];
  for (let tick = Math.ceil(view.from / gap); tick * gap <= view.to; tick++) {
    const x = Math.round(view.x(tick * gap));
    pen.fillStyle = line;
    pen.fillRect(x, 2, 1, height);
    if (x + 56 > view.left + view.width) continue;
    pen.fillStyle = soft;
    pen.fillText(`${((tick * gap) / size).toFixed(decimals)} ${unit}`, x + 4, AXIS_PX / 2 - 1);
  }
}

function labels(pen, rows, view, width) {
  const [line, soft, ink] = [themed("line"), themed("soft"), themed("ink")];
  for (const { label, heading, isFirst, y } of rows) {
    pen.fillStyle = line;
    if (isFirst) pen.fillRect(0, y - 5, width, 1);
    Object.assign(pen, { fillStyle: soft, textAlign: "right", font: FONT });
    pen.fillText(label, view.left - 6, y + ROW_PX / 2, heading ? view.left - 70 : view.left - 8);
    Object.assign(pen, { fillStyle: ink, textAlign: "left", font: `600 ${FONT}` });
    if (heading) pen.fillText(heading, 0, y + ROW_PX / 2, 62);
  }
  pen.font = FONT;
}
