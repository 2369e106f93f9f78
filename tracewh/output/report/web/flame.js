// A flame graph of buttons, so that its labels have the page's size and the keyboard reaches them.

import { button, count, duration, element, percent } from "report/text.js";

const ROW_PX = 22, LEVELS = 12, LEAST_SHARE = 0.004;

function tree(frames) {
  const nodes = frames.map(([name, , ns, calls]) => ({ name, ns, calls, children: [] }));
  frames.forEach(([, parent], at) => {
    if (parent == null) return;
    nodes[at].parent = nodes[parent];
    nodes[parent].children.push(nodes[at]);
  });
  nodes.forEach((node) => node.children.sort((a, b) => b.ns - a.ns));
  return nodes[0];
}

function warm(name) {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 997, 0);
  return `hsl(${12 + (hash % 36)}, 88%, ${68 + (hash % 13)}%)`;
}

export function flame({ graphs }) {
  const picture = element("div", "flame"), caption = element("p", "caption");
  const show = (root, chosen) => {
    const describe = ({ name, ns, calls }) =>
      `${name}: ${duration(ns)}, ${percent((100 * ns) / root.ns)}` +
      (calls ? `, ${count(calls)} calls` : "");
    const frames = new Map();
    let levels = 0;
    const put = (node, level, left, width) => {
      const frame = button(width > 0.02 ? node.name : "", () => show(root, node).focus());
      Object.assign(frame.style, {
        top: `${level * ROW_PX}px`,
        left: `${100 * left}%`,
        width: `${100 * width}%`,
        background: warm(node.name),
      });
      frame.setAttribute("aria-label", describe(node));
      frame.onfocus = frame.onpointerenter = () => (caption.textContent = describe(node));
      frames.set(node, frame);
      levels = Math.max(levels, level + 1);
    };
    const above = [];
    for (let node = chosen.parent; node; node = node.parent) above.unshift(node);
    above.forEach((node, level) => put(node, level, 0, 1));
    const descend = (node, depth, left) => {
      if (depth >= LEVELS || node.ns < LEAST_SHARE * chosen.ns) return;
      put(node, above.length + depth, left, Math.min(node.ns / chosen.ns, 1 - left));
      node.children.reduce(
        (at, child) => (descend(child, depth + 1, at), at + child.ns / chosen.ns),
        left,
      );
    };
    descend(chosen, 0, 0);
    picture.replaceChildren(...frames.values());
    picture.style.height = `${levels * ROW_PX}px`;
    caption.textContent = describe(chosen);
    return frames.get(chosen);
  };
  const choose = (at) => {
    choices.forEach((choice, place) => choice.setAttribute("aria-pressed", place === at));
    const root = tree(graphs[at][1]);
    show(root, root);
  };
  const choices = graphs.map(([title], at) => button(title, () => choose(at)));
  choose(0);
  return element("div", "", element("div", "tools", ...choices), picture, caption);
}
