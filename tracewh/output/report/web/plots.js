// Draws the figures of charts.js. Plotly is slow to start, so it waits until one is in view.

import { onNewTheme, themed } from "report/colours.js";
import { unpacked } from "report/packed.js";
import { element } from "report/text.js";

const waiting = [];
const watcher = new IntersectionObserver((entries) => {
  if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
  watcher.disconnect();
  drawAll();
});

// The place has its height at once, so that nothing below it moves later.
export function placeFor(figure) {
  const target = element("div", "chart");
  target.style.height = `${figure.height}px`;
  waiting.push([target, figure]);
  watcher.observe(target);
  return target;
}

async function drawAll() {
  document.head.append(element("script", "", await unpacked("plotly").text()));
  for (const [target, figure] of waiting) {
    await new Promise((resume) => setTimeout(resume));
    await draw(target, figure);
    onNewTheme(() => draw(target, figure));
  }
  document.body.dataset.plotted = "true";
}

function draw(target, { traces, ...layout }) {
  const [ink, paper] = [themed("ink"), themed("paper")];
  const axis = (own) => ({ gridcolor: themed("line"), zeroline: false, automargin: true, ...own });
  return globalThis.Plotly.react(target, traces, {
    font: { family: "system-ui, sans-serif", size: 12, color: ink },
    paper_bgcolor: paper,
    plot_bgcolor: paper,
    margin: { l: 10, r: 10, t: 30, b: 10 },
    legend: {
      orientation: "h",
      x: 0,
      y: 1,
      yanchor: "bottom",
      traceorder: "normal",
      itemsizing: "constant",
    },
    hovermode: "closest",
    hoverlabel: { align: "left", bgcolor: paper, font: { color: ink } },
    ...layout,
    xaxis: axis(layout.xaxis),
    yaxis: axis(layout.yaxis),
  }, {
    responsive: true,
    displaylogo: false,
    showTips: false,
    doubleClick: "reset",
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  });
}
