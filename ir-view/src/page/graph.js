"use strict";

/** The least scale at which a graph is opened. */
const READABLE = 0.7;

/** An HTML element. Strings among `children` become text, and never markup. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

/** One drawing on the screen: it scrolls, zooms, and marks rows. */
class Graph {
  constructor(drawing, caption) {
    this.drawing = drawing;
    this.svg = new DOMParser().parseFromString(drawing.svg, "image/svg+xml").documentElement;
    this.canvas = element("div", { className: "canvas", tabIndex: 0 }, this.svg);
    const label = caption && element("figcaption", { className: "badge" }, caption);
    this.figure = element("figure", {}, label, this.canvas);
    this.width = this.svg.viewBox.baseVal.width;
    this.height = this.svg.viewBox.baseVal.height;
    this.scale = 1;
    this.rows = [];
    this.blocks = [...this.svg.querySelectorAll(".block")].map((node, block) => {
      const first = this.rows.length;
      for (const text of node.querySelectorAll("text")) this.rows.push({ text, block });
      const name = drawing.rows[first].split(/[(:]/, 1)[0];
      return { node, name, first, last: this.rows.length - 1, incoming: [] };
    });
    this.rowOf = new Map(this.rows.map(({ text }, row) => [text, row]));
    this.edges = [...this.svg.querySelectorAll(".edge")].map((node) => {
      const edge = { node, from: +node.dataset.from, to: +node.dataset.to };
      this.blocks[edge.to].incoming.push(edge);
      return edge;
    });
    this.followPointer();
  }

  followPointer() {
    const { canvas } = this;
    canvas.onpointermove = (event) => {
      if (event.buttons !== 1 || event.pointerType !== "mouse" || !this.isPanning) return;
      canvas.scrollBy(-event.movementX, -event.movementY);
      this.hasPanned = true;
    };
    canvas.onpointerdown = (event) => {
      this.isPanning = event.target === this.svg;
      this.hasPanned = false;
    };
    canvas.onmousedown = (event) => event.target === this.svg && event.preventDefault();
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(this.scale * Math.exp(-event.deltaY / 400), event.clientX, event.clientY);
    };
    canvas.ondblclick = (event) => this.scale < 1 && this.zoom(1, event.clientX, event.clientY);
    canvas.onmouseover = (event) => {
      canvas.title = this.drawing.rows[this.rowOf.get(event.target.closest("text"))] ?? "";
    };
  }

  /** Sets the scale, keeping in place what is at the point `x`, `y` of the window. */
  zoom(scale, x, y) {
    const [frame, before] = [this.canvas, this.svg].map((node) => node.getBoundingClientRect());
    x ??= frame.x + frame.width / 2;
    y ??= frame.y + (this.canvas.scrollTop && frame.height / 2);
    const factor = Math.min(Math.max(scale, 0.005), 3) / this.scale;
    this.scale *= factor;
    this.svg.style.width = `${this.width * this.scale}px`;
    this.svg.style.height = `${this.height * this.scale}px`;
    const after = this.svg.getBoundingClientRect();
    this.canvas.scrollBy(after.x + (x - before.x) * factor - x, after.y + (y - before.y) * factor - y);
  }

  /** Shows all of the graph, but at no scale below `least`. */
  fit(least = 0) {
    const { clientWidth, clientHeight } = this.canvas;
    const byHeight = least ? 1 : (clientHeight - 4) / this.height;
    this.zoom(Math.max(least, Math.min(1, (clientWidth - 4) / this.width, byHeight)));
  }

  /** Scrolls to `row`, unless it can be seen. */
  reveal(row) {
    if (this.scale < READABLE) this.zoom(READABLE);
    const { text, block } = this.rows[row];
    const [frame, line, box] = [this.canvas, text, this.blocks[block].node].map((node) =>
      node.getBoundingClientRect(),
    );
    if (line.top < frame.top || line.bottom > frame.bottom - 40) {
      this.canvas.scrollTop += line.y - frame.y - frame.height / 2;
    }
    if (box.left < frame.left || box.right > frame.right) {
      this.canvas.scrollLeft += box.x - frame.x - Math.max(12, (frame.width - box.width) / 2);
    }
  }

  /** Draws a rectangle behind the rows from `first` to `last` of one block. */
  band(className, first, last, x, width) {
    const baseline = (row) => +this.rows[row].text.getAttribute("y");
    const block = this.blocks[this.rows[first].block];
    const node = document.createElementNS(this.svg.namespaceURI, "rect");
    width ??= block.node.firstChild.getAttribute("width") - 2 * x;
    const [y, height] = [baseline(first) - 13, baseline(last) - baseline(first) + 18];
    for (const [name, value] of Object.entries({ class: className, x, y, width, height, rx: 2 })) {
      node.setAttribute(name, value);
    }
    this.rows[block.first].text.before(node);
    return node;
  }

  mark(rows, className) {
    for (const row of rows) this.band(`mark ${className}`, row, row, 1);
  }

  /** Takes away what belongs to the selection. */
  clear() {
    for (const node of this.svg.querySelectorAll("rect.selected")) node.remove();
    for (const node of this.svg.querySelectorAll(".live, .chosen")) node.classList.remove("live", "chosen");
  }

  /** Draws the points between a definition and its uses, and gives the blocks that hold them. */
  showRange(definition, uses) {
    const home = this.rows[definition].block;
    const ends = new Map();
    const pending = [];
    const reach = (block, row) => {
      if (!ends.has(block) && block !== home) pending.push(block);
      ends.set(block, Math.max(row, ends.get(block) ?? 0));
    };
    for (const row of uses) reach(this.rows[row].block, row);
    while (pending.length) {
      for (const edge of this.blocks[pending.pop()].incoming) {
        edge.node.classList.add("live");
        reach(edge.from, this.blocks[edge.from].last);
      }
    }
    for (const [block, end] of ends) {
      const start = block === home ? definition : this.blocks[block].first;
      if (start <= end) this.blocks[block].node.append(this.band("live selected", start, end, 3, 4));
    }
    return [...ends.keys()].sort((a, b) => a - b).map((block) => this.blocks[block].name);
  }

  /** Draws only `path` as a way to a fault. */
  showPath(path) {
    const blocks = new Set(path);
    const steps = new Set(path.slice(1).map((to, index) => `${path[index]} ${to}`));
    this.blocks.forEach(({ node }, block) => node.classList.toggle("path", blocks.has(block)));
    for (const { node, from, to } of this.edges) {
      if (node.classList.toggle("path", steps.has(`${from} ${to}`))) this.blocks[0].node.before(node);
    }
  }
}
