/** Places the cards, and draws the arrows between them. */

import { graphlib, layout } from "@dagrejs/dagre";
import type { Graph } from "../src/protocol";
import { element } from "./page";

interface Point {
  x: number;
  y: number;
}

/** Past this, dagre takes seconds, and a drawing tells nobody anything. */
const MAX_LINKED = 400;
const ARROW = 6;

export class Drawing {
  private readonly arrows = svg("svg");
  private readonly linked = element("div", "linked", this.arrows);
  /** A pool's tasks have no edges. In one rank they would make a very wide row, so they wrap. */
  private readonly loose = element("div", "loose");
  readonly box = element("div", "drawing", this.linked, this.loose);
  private shape = "";

  get width(): number {
    return this.linked.offsetWidth;
  }

  arrange(cards: Map<string, HTMLElement>, allEdges: Graph["edges"]): void {
    const known = allEdges.filter(({ from, to }) => cards.has(from) && cards.has(to));
    const edges = cards.size > MAX_LINKED ? [] : known;
    const ends = new Set(edges.flatMap(({ from, to }) => [from, to]));
    for (const [id, card] of cards) {
      const parent = ends.has(id) ? this.linked : this.loose;
      if (card.parentNode !== parent) {
        parent.append(card);
      }
    }
    const linked = [...cards].filter(([id]) => ends.has(id));
    const shape = JSON.stringify([
      linked.map(([id, card]) => [id, card.offsetWidth, card.offsetHeight]),
      edges,
    ]);
    if (shape !== this.shape) {
      this.shape = shape;
      this.place(new Map(linked), edges);
    }
  }

  clear(): void {
    this.linked.replaceChildren(this.arrows);
    this.loose.replaceChildren();
    this.shape = "";
  }

  private place(cards: Map<string, HTMLElement>, edges: Graph["edges"]): void {
    // dagre keeps nodes in plain objects, where a UDF named `constructor` would not be safe.
    const key = (id: string) => `node ${id}`;
    const graph = new graphlib.Graph().setGraph({
      nodesep: 20,
      ranksep: 28,
      marginx: 12,
      marginy: 12,
    });
    cards.forEach((card, id) =>
      graph.setNode(key(id), { width: card.offsetWidth, height: card.offsetHeight }),
    );
    edges.forEach(({ from, to }) => graph.setEdge(key(from), key(to), {}));
    if (cards.size > 0) {
      layout(graph);
    }
    const { width = 0, height = 0 } = graph.graph();
    Object.assign(this.linked.style, { width: `${width}px`, height: `${height}px` });
    for (const [id, card] of cards) {
      const node = graph.node(key(id));
      Object.assign(card.style, {
        left: `${node.x - node.width / 2}px`,
        top: `${node.y - node.height / 2}px`,
      });
    }
    this.arrows.replaceChildren(
      ...graph.edges().map((edge) => {
        const [from, to] = [graph.node(edge.v), graph.node(edge.w)];
        const bends: Point[] = graph.edge(edge).points.slice(1, -1);
        return arrow({ x: from.x, y: from.y + from.height / 2 }, bends, {
          x: to.x,
          y: to.y - to.height / 2,
        });
      }),
    );
  }
}

/** Leaves one card downwards, and enters the next from above. */
function arrow(start: Point, bends: Point[], end: Point): SVGElement {
  let last = start;
  const curves = [...(bends.length > 1 ? bends : []), { x: end.x, y: end.y - ARROW }].map(
    (point) => {
      const middle = (last.y + point.y) / 2;
      const curve = `C${last.x},${middle} ${point.x},${middle} ${point.x},${point.y}`;
      last = point;
      return curve;
    },
  );
  const [line, head, both] = [svg("path"), svg("polygon"), svg("g")];
  line.setAttribute("d", `M${start.x},${start.y} ${curves.join(" ")}`);
  head.setAttribute("points", `${end.x},${end.y} ${end.x - 4},${last.y} ${end.x + 4},${last.y}`);
  both.append(line, head);
  return both;
}

function svg(tag: string): SVGElement {
  return document.createElementNS("http://www.w3.org/2000/svg", tag);
}
