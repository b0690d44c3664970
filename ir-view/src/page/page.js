
const byId = (id) => document.getElementById(id);
/** How many entries of a list are made at a time. */
const BATCH = 200;

const index = JSON.parse(byId("index").textContent);
const functions = index.functions.map(([name, readableName, steps]) => ({
  name,
  title: readableName ?? name,
  key: `${name} ${readableName ?? ""}`.toLowerCase(),
  steps: steps.map(([stage, chunk, position, size, errors, warnings]) => (
    { stage, chunk, position, size, errors, warnings }
  )),
}));
for (const entry of functions) {
  entry.errors = Math.max(...entry.steps.map((step) => step.errors));
  entry.warnings = Math.max(...entry.steps.map((step) => step.warnings));
}
functions.sort((a, b) => !!b.errors - !!a.errors || !!b.warnings - !!a.warnings);
const byName = new Map(functions.map((entry) => [entry.name, entry]));
const chunks = document.querySelectorAll(".chunk");

let current;
let graphs = [];
let matches = [];

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const linkTo = (entry, step) => `#${encodeURIComponent(entry.name)}${step === undefined ? "" : `/${step}`}`;
const badge = (className, text) => element("b", { className: `badge ${className}` }, text);
const faint = (...children) => element("p", { className: "faint" }, ...children);

async function load({ chunk, position }) {
  const { type, textContent } = chunks[chunk];
  if (type === "application/json") return JSON.parse(textContent)[position];
  const bytes = Uint8Array.from(atob(textContent), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let json = "";
  for (let part; !(part = await reader.read()).done; ) json += part.value;
  return JSON.parse(json)[position];
}

/** The nodes for the first of `items`, and a button that adds the next. */
function batched(items, make, from = 0) {
  const nodes = items.slice(from, from + BATCH).map(make);
  const left = items.length - from - BATCH;
  if (left <= 0) return nodes;
  const more = element("button", { className: "place faint more" }, `${left.toLocaleString("en")} more…`);
  more.onclick = (event) => {
    event.stopPropagation();
    more.replaceWith(...batched(items, make, from + BATCH));
  };
  return [...nodes, more];
}

function listFunctions() {
  const words = byId("search").value.toLowerCase().split(/\s+/).map((word) => word.replace(/^@/, ""));
  matches = functions.filter((entry) => words.every((word) => entry.key.includes(word)));
  const all = counted(functions.length, "function");
  byId("count").textContent = matches.length === functions.length ? all : `${matches.length} of ${all}`;
  const item = (entry) =>
    element(
      "a",
      { href: linkTo(entry), title: `${entry.title}\n@${entry.name}`, ariaCurrent: entry === current || null, entry },
      element("span", {}, entry.title),
      entry.errors > 0 && badge("error", entry.errors),
      entry.warnings > 0 && badge("warning", entry.warnings),
      element("small", { title: "instructions" }, entry.steps[0].size),
    );
  byId("functions").replaceChildren(...batched(matches, item));
}

function listSteps(entry, shown) {
  const item = ({ stage, size, errors }, step) => {
    const growth = step && size - entry.steps[step - 1].size;
    return element(
      "a",
      { href: linkTo(entry, step), className: errors ? "broken" : "", ariaCurrent: step === shown || null },
      index.stages[stage],
      element("small", {}, step ? `${growth < 0 ? "−" : growth > 0 ? "+" : "±"}${Math.abs(growth)}` : size),
    );
  };
  const passes = index.stages.length - 1;
  const idle = passes - entry.steps.filter((step) => step.stage > 0).length;
  const rest = idle > 0 ? [element("p", {}, `${idle} of ${passes} passes changed nothing here`)] : [];
  byId("steps").replaceChildren(...(passes ? [...entry.steps.map(item), ...rest] : []));
  byId("steps").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** A button that goes to a row. */
function place(graph, row) {
  const text = graph.drawing.rows[row];
  const block = element("small", {}, graph.blocks[graph.rows[row].block].name);
  const onclick = (event) => {
    event.stopPropagation();
    graph.reveal(row);
  };
  return element("button", { className: "place", title: text, onclick }, block, element("code", {}, text));
}

function select(...children) {
  graphs.forEach((graph) => graph.clear());
  byId("selection").replaceChildren(...children);
}

function selectNothing() {
  select(faint("Click a value to see its definition, its uses and its live range."));
  if (graphs.length < 2) return;
  const { before, after } = graphs[1].drawing.changes;
  const kinds = { removed: [0, before.only], added: [1, after.only], changed: [1, after.changed] };
  for (const [kind, [side, rows]] of Object.entries(kinds).filter(([, [, rows]]) => rows.length)) {
    const heading = element("h4", { className: kind }, `${counted(rows.length, "instruction")} ${kind}`);
    byId("selection").append(heading, ...batched(rows, (row) => place(graphs[side], row)));
  }
}

function selectValue(graph, name) {
  const [definition, type, ownership, regular, ending, implicit, escapes] = graph.drawing.values[name];
  select(element("h3", {}, name), element("p", {}, badge("", ownership), element("code", {}, type)));
  const groups = [
    ["definition", "Definition", [definition]],
    ["regular", "Regular uses", regular],
    ["implicit", "Uses inside its borrows", implicit],
    ["ending", "Lifetime-ending uses", ending],
  ];
  for (const [kind, title, rows] of groups.filter(([, , rows]) => rows.length)) {
    graph.mark(rows, `${kind} selected`);
    const heading = element("h4", { className: kind }, title);
    byId("selection").append(heading, ...batched(rows, (row) => place(graph, row)));
  }
  const uses = [...regular, ...implicit, ...ending];
  for (const row of [definition, ...uses]) {
    for (const token of graph.rows[row].text.querySelectorAll(".v")) {
      token.classList.toggle("chosen", token.textContent === name);
    }
  }
  const blocks = graph.showRange(definition, uses);
  const range = blocks.length > 24 ? counted(blocks.length, "block") : blocks.join(" ") || "It is never used.";
  byId("selection").append(
    element("h4", { className: "range" }, "Live range"),
    element("p", { id: "range" }, element("code", {}, range)),
    escapes ? faint("Something that is not listed may also need it.") : "",
  );
}

function selectRow(graph, row) {
  const text = graph.drawing.rows[row];
  select(element("p", {}, element("code", {}, text)));
  graph.mark([row], "pointed selected");
  const callee = calleeIn(text);
  if (callee) byId("selection").append(element("a", { href: linkTo(callee) }, `Go to ${callee.title}`));
  for (const name of new Set(text.match(/%[^\s,:()[\]]+/g))) {
    if (!Object.hasOwn(graph.drawing.values, name)) continue;
    const onclick = () => selectValue(graph, name);
    byId("selection").append(element("button", { className: "place", onclick }, element("code", {}, name)));
  }
}

const calleeIn = (row) => byName.get(row.match(/function_ref @(\S+)/)?.[1]);

function listFindings(graph) {
  const card = ({ severity, kind, message, labels, path, notes, help }) => {
    const node = element(
      "article",
      { tabIndex: 0 },
      badge(severity, kind),
      element("p", {}, element("b", {}, message)),
      ...labels.map(([row, text]) => element("div", {}, text, place(graph, row))),
      ...(notes ?? []).map((note) => faint(note)),
      help && faint(`Help: ${help}`),
    );
    node.onclick = () => {
      byId("findings").querySelectorAll("article").forEach((other) => (other.ariaCurrent = other === node || null));
      graph.showPath(path);
      if (labels.length) graph.reveal(labels[0][0]);
    };
    node.onkeydown = (event) => event.key === "Enter" && event.target === node && node.click();
    return node;
  };
  byId("findings").replaceChildren(...batched(graph.drawing.findings, card));
}

function listen(graph) {
  graph.rows.forEach(({ text }, row) => {
    if (calleeIn(graph.drawing.rows[row])) text.querySelector(".s")?.classList.add("link");
  });
  graph.canvas.onclick = ({ target }) => {
    const row = graph.rowOf.get(target.closest("text"));
    if (target.matches(".link")) location.hash = linkTo(calleeIn(graph.drawing.rows[row]));
    else if (target.matches(".v") && Object.hasOwn(graph.drawing.values, target.textContent)) {
      selectValue(graph, target.textContent);
    } else if (row !== undefined) selectRow(graph, row);
    else if (!graph.hasPanned) selectNothing();
  };
}

/** Makes each of two canvases follow the other while that is under the pointer. */
function scrollTogether(canvases) {
  canvases.forEach((canvas, side) => {
    let { scrollLeft, scrollTop } = canvas;
    canvas.onscroll = () => {
      if (canvas.matches(":hover")) {
        canvases[1 - side].scrollBy(canvas.scrollLeft - scrollLeft, canvas.scrollTop - scrollTop);
      }
      ({ scrollLeft, scrollTop } = canvas);
    };
  });
}

/** The function and the step that the address names. */
function wanted() {
  const [name, step] = location.hash.slice(1).split("/");
  const named = functions.find((entry) => entry.name === name || linkTo(entry) === `#${name}`);
  const entry = named ?? functions[0];
  if (!entry) return [];
  const firstBroken = entry.steps.findIndex((step) => step.errors);
  const usual = firstBroken < 0 ? Math.min(1, entry.steps.length - 1) : firstBroken;
  return [entry, /^\d+$/.test(step) && entry.steps[step] ? +step : usual];
}

async function show() {
  const { hash } = location;
  const [entry, step] = wanted();
  if (!entry) return byId("selection").append(faint("No function of this module has a body."));
  const drawings = await Promise.all(entry.steps.slice(Math.max(0, step - 1), step + 1).map(load));
  if (hash !== location.hash) return;
  const stage = index.stages[entry.steps[step].stage];
  graphs = drawings.map((it, side) => new Graph(it, step > 0 && `${side ? "after" : "before"} ${stage}`));
  const last = graphs.at(-1);
  current = entry;
  byId("name").textContent = byId("name").title = entry.title === entry.name ? `@${entry.name}` : entry.title;
  const symbol = entry.title === entry.name ? "" : `@${entry.name} : `;
  byId("type").textContent = byId("type").title = `${symbol}$${last.drawing.type}`;
  for (const link of byId("functions").children) link.ariaCurrent = link.entry === entry || null;
  byId("functions").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  listSteps(entry, step);
  byId("graphs").replaceChildren(...graphs.map((graph) => graph.figure));
  graphs.forEach((graph, side) => {
    const changes = step > 0 ? last.drawing.changes[side ? "after" : "before"] : { only: [], changed: [] };
    graph.mark(changes.only, side ? "added" : "removed");
    graph.mark(changes.changed, "changed");
    listen(graph);
    graph.fit(READABLE);
    graph.reveal(graph.drawing.findings[0]?.labels[0]?.[0] ?? changes.only[0] ?? changes.changed[0] ?? 0);
  });
  if (graphs.length > 1) scrollTogether(graphs.map((graph) => graph.canvas));
  selectNothing();
  listFindings(last);
  document.body.dataset.shown = `${entry.name}/${step}`;
}

function move(by) {
  const next = matches[matches.indexOf(current) + by];
  if (next) location.hash = linkTo(next);
}

function stepOn(by) {
  const [entry, step] = wanted();
  if (entry?.steps[step + by]) location.hash = linkTo(entry, step + by);
}

const zoomBy = (factor) => graphs.forEach((graph) => graph.zoom(graph.scale * factor));
const keys = {
  "/": () => byId("search").select(),
  j: () => move(1),
  k: () => move(-1),
  "]": () => stepOn(1),
  "[": () => stepOn(-1),
  "+": () => zoomBy(1.25),
  "-": () => zoomBy(0.8),
  f: () => graphs.forEach((graph) => graph.fit()),
  w: () => document.body.classList.toggle("wide"),
  Escape: selectNothing,
};
onkeydown = (event) => {
  if (event.target === byId("search")) {
    if (event.key === "Enter" && matches.length) location.hash = linkTo(matches[0]);
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
  } else if (Object.hasOwn(keys, event.key) && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    keys[event.key]();
  }
};
byId("larger").onclick = keys["+"];
byId("smaller").onclick = keys["-"];
byId("fit").onclick = keys.f;
byId("wide").onclick = keys.w;
byId("search").oninput = listFunctions;
byId("functions").onscroll = ({ target }) => {
  if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) target.querySelector(".more")?.click();
};
onhashchange = show;
listFunctions();
show();
