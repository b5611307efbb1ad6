// Draws the report from its data. Text from the workspace only ever becomes text nodes.
"use strict";

const STATUSES = ["converted", "mapped", "excluded", "unsupported", "blocked"];
const ROW_HEIGHT = 26;
const NODE = { width: 172, height: 24, gapX: 32, gapY: 8, characters: 24, perColumn: 12 };

const $ = (id) => document.getElementById(id);
const { name, targets, calls, back_ends: backEnds } = JSON.parse($("data").textContent);
const byLabel = new Map(targets.map((target, index) => [target.label, index]));
const haystacks = targets.map((target) => `${target.label} ${target.rule}`.toLowerCase());
const dependents = targets.map(() => []);
targets.forEach((target, index) => target.deps.forEach((dep) => dependents[dep].push(index)));

// `only` narrows the list to a status or to what a gap blocks.
const view = { backEnd: backEnds[0], only: null, listed: [], chosen: undefined };

const statusOf = (index) => view.backEnd.results[index].status;
const address = (index) => `#${encodeURIComponent(targets[index].label)}`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value !== undefined) element.setAttribute(key, value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function narrow(only) {
  view.only = only;
  drawProgress();
  search();
}

function drawProgress() {
  const counts = STATUSES.map((status) => [status, view.backEnd.results.filter((it) => it.status === status).length]);
  const present = counts.filter(([, count]) => count > 0);
  $("bar").setAttribute("aria-label", present.map(([status, count]) => `${count} ${status}`).join(", "));
  $("bar").replaceChildren(...present.map(([status, count]) => html("div", { class: status, style: `flex: ${count}` })));
  $("statuses").replaceChildren(
    ...present.map(([status, count]) => {
      const pressed = view.only?.text === status;
      const click = () => narrow(pressed ? null : { text: status, has: (index) => statusOf(index) === status });
      return html("button", { class: `dot ${status}`, "aria-pressed": pressed, click }, `${count.toLocaleString("en")} ${status}`);
    }),
  );
}

function search() {
  const words = $("search").value.toLowerCase().split(/\s+/);
  const matches = (index) => words.every((word) => haystacks[index].includes(word));
  view.listed = [...targets.keys()].filter((index) => matches(index) && (view.only?.has(index) ?? true));
  $("count").replaceChildren(counted(view.listed.length, "target"));
  if (view.only) $("count").append(`, ${view.only.text} `, html("button", { click: () => narrow(null) }, "show all"));
  $("rows").style.height = `${view.listed.length * ROW_HEIGHT}px`;
  $("list").scrollTop = 0;
  drawRows();
}

// Only the rows in sight exist, however many targets there are.
function drawRows() {
  const first = Math.floor($("list").scrollTop / ROW_HEIGHT);
  const inSight = view.listed.slice(first, first + Math.ceil($("list").clientHeight / ROW_HEIGHT) + 1);
  $("rows").replaceChildren(
    ...inSight.map((index, row) =>
      html(
        "a",
        {
          class: `dot ${statusOf(index)}`,
          style: `top: ${(first + row) * ROW_HEIGHT}px`,
          href: address(index),
          title: targets[index].label,
          "aria-current": index === view.chosen || undefined,
        },
        targets[index].label,
      ),
    ),
  );
}

// The gaps come ranked as on the command line, which counts those of a target's conditions apart.
function gapTable(gaps) {
  const listing = (indices, text, caption) => {
    const members = new Set(indices);
    const click = () => narrow({ text, has: (index) => members.has(index) });
    return indices.length ? html("button", { click, title: "List these targets" }, caption) : "";
  };
  const row = ({ targets: blocked, limited, subject, reason, remedy }) =>
    html(
      "tr",
      {},
      html(
        "td",
        {},
        listing(blocked, `blocked by ${subject}`, `${blocked.length}`),
        listing(limited, `limited by ${subject}`, `${limited.length} under some conditions`),
        blocked.length + limited.length ? "" : "none",
      ),
      html("td", {}, html("code", {}, subject), html("p", {}, reason)),
      html("td", {}, html("code", {}, remedy)),
    );
  const heads = ["Blocks", "Cause", "Under [map] in unbazel.toml"].map((text) => html("th", {}, text));
  return html("table", { id: "gaps" }, html("tr", {}, heads), gaps.map(row));
}

function overview() {
  const { gaps, results, total } = view.backEnd;
  const done = results.filter((result) => result.status === "converted").length;
  const isOfProject = (gap) => gap.targets.length + gap.limited.length === 0;
  const ranked = [...gaps.filter((gap) => !isOfProject(gap)), ...gaps.filter(isOfProject)];
  return [
    html("h2", {}, `Converted ${done.toLocaleString("en")} of ${counted(total, "target")}`),
    html("p", { class: "faint" }, "Choose a target to see its Bazel source beside the text that it became."),
    html("h3", {}, gaps.length ? "Gaps, by the targets that they block" : "There are no gaps."),
    gaps.length ? gapTable(ranked) : "",
  ];
}

// Dependents on the left and dependencies on the right, two steps each way.
function neighbourhood(centre) {
  const seen = new Set([centre]);
  const step = (from, next) => {
    const all = [...new Set(from.shown.flatMap(next))].filter((index) => !seen.has(index));
    all.forEach((index) => seen.add(index));
    return { shown: all.slice(0, NODE.perColumn), hidden: Math.max(0, all.length - NODE.perColumn) };
  };
  const middle = { shown: [centre], hidden: 0 };
  const [up, down] = [(index) => dependents[index], (index) => targets[index].deps];
  const [left, right] = [step(middle, up), step(middle, down)];
  return [step(left, up), left, middle, right, step(right, down)].filter((column) => column.shown.length);
}

function graph(centre) {
  const columns = neighbourhood(centre);
  const [pitchX, pitchY] = [NODE.width + NODE.gapX, NODE.height + NODE.gapY];
  const length = (column) => column.shown.length + Math.sign(column.hidden);
  const [width, height] = [columns.length * pitchX - NODE.gapX + 2, Math.max(...columns.map(length)) * pitchY];
  const places = new Map();
  const shapes = [];
  const caption = (x, y, text, attributes = {}) => svg("text", { x: x + NODE.width / 2, y: y + 16, ...attributes }, text);

  columns.forEach((column, across) => {
    const [x, top] = [across * pitchX + 1, (height - length(column) * pitchY + NODE.gapY) / 2];
    column.shown.forEach((index, down) => {
      const [y, { label }] = [top + down * pitchY, targets[index]];
      places.set(index, { x, y: y + NODE.height / 2 });
      shapes.push(
        svg(
          "a",
          { href: address(index), class: statusOf(index), "aria-current": index === centre || undefined },
          svg("title", {}, `${label} (${statusOf(index)})`),
          svg("rect", { x, y, width: NODE.width, height: NODE.height, rx: 5 }),
          caption(x, y, label.length > NODE.characters ? `…${label.slice(1 - NODE.characters)}` : label),
        ),
      );
    });
    if (column.hidden) shapes.push(caption(x, top + NODE.perColumn * pitchY, `and ${column.hidden} more`, { class: "faint" }));
  });

  const edges = [...places].flatMap(([index, from]) =>
    targets[index].deps
      .map((dep) => places.get(dep))
      .filter((to) => to?.x === from.x + pitchX)
      .map((to) => {
        const bend = to.x - NODE.gapX / 2;
        return svg("path", { d: `M${from.x + NODE.width} ${from.y}C${bend} ${from.y} ${bend} ${to.y} ${to.x} ${to.y}` });
      }),
  );
  return svg("svg", { id: "graph", viewBox: `0 0 ${width} ${height}`, width }, edges, shapes);
}

function details(index) {
  const [target, result] = [targets[index], view.backEnd.results[index]];
  const excerpt = ({ place, text }) => html("figure", {}, html("figcaption", {}, place), html("pre", {}, text));
  const side = (id, title, excerpts, otherwise) =>
    html("section", { id }, html("h3", {}, title), excerpts.length ? excerpts.map(excerpt) : html("p", { class: "faint" }, otherwise));
  const bazel = [calls[target.call], target.expanded && { place: "which declares", text: target.expanded }];
  const gaps = view.backEnd.gaps.filter((gap) => gap.targets.includes(index) || gap.limited.includes(index));
  return [
    html("h2", { class: "label" }, target.label),
    html("p", {}, html("span", { class: `dot ${result.status}` }, result.status), html("span", { class: "faint" }, ` · ${target.rule}`)),
    html("div", { id: "conditions" }, target.conditions.split("\n").filter(Boolean).map((line) => html("p", {}, line))),
    gaps.length ? gapTable(gaps) : html("p", {}, result.reason),
    html(
      "div",
      { class: "sides" },
      side("bazel", "Bazel", bazel.filter(Boolean), "No BUILD file declares it."),
      side("translation", view.backEnd.name, result.excerpts, "It has no text of its own."),
    ),
    html("h3", {}, `Needed by ${counted(dependents[index].length, "target")}, needs ${target.deps.length}`),
    graph(index),
  ];
}

function show() {
  try {
    view.chosen = byLabel.get(decodeURIComponent(location.hash.slice(1)));
  } catch {
    view.chosen = undefined; // The address was cut in the middle of an escape.
  }
  $("main").replaceChildren(...(view.chosen === undefined ? overview() : details(view.chosen)));
  $("main").scrollTop = 0;
  const top = view.listed.indexOf(view.chosen) * ROW_HEIGHT;
  const { scrollTop, clientHeight } = $("list");
  if (top >= 0 && (top < scrollTop || top > scrollTop + clientHeight - ROW_HEIGHT)) $("list").scrollTop = top - clientHeight / 2;
  drawRows();
}

function onKey(event) {
  const move = { ArrowDown: 1, ArrowUp: -1, Enter: 1 }[event.key];
  if (event.target !== $("search")) {
    if (event.key !== "/") return;
    $("search").focus();
  } else if (move) {
    const next = view.listed[view.listed.indexOf(view.chosen) + move];
    if (next !== undefined) location.hash = address(next);
  } else {
    return;
  }
  event.preventDefault();
}

document.title = `${name}: unbazel report`;
$("project").textContent = name;
$("back-end").append(...backEnds.map((backEnd) => html("option", {}, backEnd.name)));
$("back-end").addEventListener("change", () => {
  view.backEnd = backEnds[$("back-end").selectedIndex];
  narrow(null);
  show();
});
$("search").addEventListener("input", search);
$("list").addEventListener("scroll", drawRows);
addEventListener("resize", drawRows);
addEventListener("hashchange", show);
addEventListener("keydown", onKey);
narrow(null);
show();
