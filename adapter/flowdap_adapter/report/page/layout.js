// Where the graph's cards, frames and arrows go, given the groups that are folded.

const COMFORTABLE = 40;
const MOST_CARDS = 150;
const MOST_ARROWS = 400;
const SIZES = {
  udf: [216, 70],
  step: [150, 28],
  steps: [150, 28],
  stage: [216, 54],
  flow: [216, 54],
};

const isGroup = (member) => typeof member !== "string";
const idsIn = (member) => (isGroup(member) ? member.members.flatMap(idsIn) : [member]);
const groupsIn = (members) =>
  members.filter(isGroup).flatMap((group) => [group, ...groupsIn(group.members)]);

/** The engine's steps, and in a large graph the stages too, and then the flows. */
function foldedAtFirst(run) {
  const folded = new Set();
  for (const kind of ["steps", "stage", "flow"]) {
    if (kind === "steps" || visibleParts(run, folded).cards.length > COMFORTABLE) {
      groupsIn(run.groups)
        .filter((group) => group.kind === kind)
        .forEach((group) => folded.add(group));
    }
  }
  return folded;
}

/** A card is a node or a folded group, and a frame is an open group. */
function visibleParts(run, folded) {
  const [cards, frames] = [[], []];
  const visit = (member, parent) => {
    const part = { key: `part ${cards.length + frames.length}`, parent };
    if (isGroup(member) && !folded.has(member)) {
      frames.push(Object.assign(part, { group: member }));
      member.members.forEach((each) => visit(each, part));
    } else {
      const nodes = idsIn(member).map((id) => run.node.get(id));
      const kind = isGroup(member) ? member.kind : nodes[0].udf ? "udf" : "step";
      const [width, height] = SIZES[kind];
      cards.push({ ...part, group: isGroup(member) && member, nodes, kind, width, height });
    }
  };
  run.groups.forEach((member) => visit(member, null));
  return { cards, frames };
}

function arrowsBetween(cards, run) {
  const cardOf = new Map(cards.flatMap((card) => card.nodes.map((node) => [node.id, card])));
  const inputs = Map.groupBy(run.edges, (edge) => edge.to);
  const rowsOn = ({ from, to }) =>
    run.node.get(from).rowsOut ?? (inputs.get(to).length === 1 ? run.node.get(to).rowsIn : null);
  const crossing = run.edges.filter(({ from, to }) => cardOf.get(from) !== cardOf.get(to));
  const bundles = Map.groupBy(
    crossing,
    ({ from, to }) => `${cardOf.get(from).key} ${cardOf.get(to).key}`,
  );
  return [...bundles.values()].map((edges) => {
    // A node gives the same rows to each of its readers.
    const known = [...new Map(edges.map((edge) => [edge.from, rowsOn(edge)])).values()].filter(
      (rows) => rows !== null,
    );
    const rows = known.length ? known.reduce((a, b) => a + b) : null;
    return { from: cardOf.get(edges[0].from), to: cardOf.get(edges[0].to), rows };
  });
}

/** dagre gives each part a centre and a size. With no arrows or too many, there is no `size`. */
function layOut(run, folded) {
  const { cards, frames } = visibleParts(run, folded);
  const arrows = arrowsBetween(cards, run);
  if (cards.length > MOST_CARDS || arrows.length > MOST_ARROWS || arrows.length === 0) {
    return { cards, frames, arrows };
  }
  const graph = new dagre.graphlib.Graph({ compound: true });
  const isNested = frames.length > 0; // frames add gaps of their own
  graph.setGraph({
    ranksep: isNested ? 32 : 44,
    nodesep: 28,
    edgesep: 24,
    marginx: 20,
    marginy: 20,
  });
  const parts = [...frames, ...cards];
  const places = parts.map(({ width, height }) => (width ? { width, height } : {}));
  parts.forEach((part, index) => graph.setNode(part.key, places[index]));
  parts.filter((part) => part.parent).forEach((part) => graph.setParent(part.key, part.parent.key));
  arrows.forEach(({ from, to }) => graph.setEdge(from.key, to.key, { width: 0, height: 0 }));
  dagre.layout(graph);
  parts.forEach((part, index) => Object.assign(part, places[index]));
  arrows.forEach((arrow) => (arrow.points = graph.edge(arrow.from.key, arrow.to.key).points));
  return { cards, frames, arrows, size: graph.graph() };
}
