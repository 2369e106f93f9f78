// The timeline with its controls, and the way to it from a fix.

import { shares } from "report/bars.js";
import { button, count, element, prose, searchBox, words } from "report/text.js";
import { Board } from "report/timeline/board.js";
import { HELP } from "report/timeline/input.js";
import { evidenceLight, nameLight, pathLight } from "report/timeline/lights.js";
import { Scene } from "report/timeline/scene.js";

const ways = new Map();

// Returns what lights up a finding's evidence, if the timeline has any.
export const evidenceOf = (finding) => ways.get(finding);

function chooser(name) {
  const select = element("select", ""), label = element("label", "", `${name} `, select);
  const offer = (titles) => {
    select.replaceChildren(...titles.map((title) => new Option(title)));
    label.hidden = titles.length < 2;
  };
  return { select, label, offer };
}

function lightsOf(scene) {
  const found = scene.evidence.map((each) => ({
    title: words(each.finding),
    ...each,
    light: evidenceLight(scene, each),
  }));
  const path = scene.shares.length ? [{ title: "The critical path", light: pathLight(scene) }] : [];
  return [
    { title: "Everything", light: null },
    ...path,
    ...found.filter(({ light }) => !light.isEmpty),
  ];
}

export function timeline(block) {
  const scenes = block.scenes.map((data) => new Scene(data)), lights = scenes.map(lightsOf);
  const [step, rank, lit] = ["Show", "Open", "Light up"].map(chooser);
  const board = new Board(
    block.bounds,
    (open) => (rank.select.selectedIndex = board.scene.ranks.indexOf(open)),
  );
  const above = element("div", ""), below = element("div", "");
  const search = searchBox("Find, then Enter", "Find events"), hits = element("span", "note");
  let matches = [];

  const relight = () => {
    const { scene } = board;
    board.light = search.value
      ? nameLight(scene, search.value)
      : lights[step.select.selectedIndex][lit.select.selectedIndex].light;
    matches = search.value ? [...scene.spans.lane.keys()].filter(board.light.has) : [];
    matches.sort((a, b) => (scene.rank(a) !== board.rank) - (scene.rank(b) !== board.rank));
    hits.textContent = search.value ? `${count(matches.length)} found` : "";
    board.redraw();
  };
  const show = (at, open) => {
    const scene = scenes[at];
    step.select.selectedIndex = at;
    rank.offer(scene.ranks.map((each) => `rank ${each}`));
    lit.offer(lights[at].map(({ title }) => title));
    above.replaceChildren(
      element("p", "lead", `${scene.title}.`),
      scene.shares.length
        ? shares(
          `Critical path${
            scene.ranks.length > 1 ? ", from the first rank's start to the last one's finish" : ""
          }`,
          scene.shares,
          block.bounds,
        )
        : "",
    );
    below.replaceChildren(
      ...scene.warnings.map((text) => element("p", "empty", ...prose(text))),
      element("p", "note", HELP),
      element("p", "note", ...prose(scene.left_out), " ", element("code", "", scene.command)),
    );
    board.show(scene, open);
    relight();
  };
  step.offer(scenes.map(({ title }) => title));
  step.select.onchange = () => show(step.select.selectedIndex, board.rank);
  rank.select.onchange = () => board.open(board.scene.ranks[rank.select.selectedIndex]);
  search.oninput = relight;
  lit.select.onchange = () => {
    search.value = "";
    relight();
  };
  search.onkeydown = ({ key }) => {
    if (key === "Enter" && matches.length) {
      board.go(matches[(matches.indexOf(board.chosen?.span) + 1) % matches.length]);
    }
  };
  const zoom = (factor) => () => {
    board.view.zoom(factor);
    board.redraw();
  };
  const tools = element(
    "div",
    "tools",
    step.label,
    rank.label,
    lit.label,
    search,
    hits,
    button("Zoom in", zoom(0.5)),
    button("Zoom out", zoom(2)),
    button("Reset", () => board.reset()),
    board.range,
  );
  const made = element("div", "", above, tools, board.element, below);

  lights.forEach((own, at) =>
    own.forEach(({ finding, rank }, place) =>
      finding && ways.set(finding, () => {
        search.value = "";
        show(at, rank);
        lit.select.selectedIndex = place;
        relight();
        made.closest("section").scrollIntoView();
        board.canvas.focus({ preventScroll: true });
      })
    )
  );
  show(0, block.rank);
  return made;
}
