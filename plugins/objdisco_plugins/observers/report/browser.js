// One group's images, and one of them enlarged.
//
// Where the reader is lies in the history's state, and not in the address: MLflow shows the page in a sandbox in which
// the address cannot change.

let place = {};
let overviewScroll = 0;
const steps = new Map();

const openGroup = () => [...groups, noTopic].find((group) => group.id === place.group);
const stepOf = (group) => steps.get(group) ?? (group.thing ? exportStep : 0);

function shownMembers(group) {
  const members = group.members.filter(({ score }) => score >= thresholds[stepOf(group)]);
  return byId("ascending").checked ? members.reverse() : members;
}

function picture(group, image, options) {
  const own = thresholds[stepOf(group)];
  const others = byId("others").checked;
  const shapes = image.shapes.filter((shape) =>
    shape.topic === group.index
      ? shape.score >= own
      : others && (!shape.box || shape.score >= (group.thing ? own : minScore)),
  );
  return drawing(image, shapes, { masks: byId("masks").checked, boxes: byId("boxes").checked, ...options });
}

const caption = ({ image, score }) => [html("b", {}, score.toFixed(2)), ` ${image.name}`];

function showTiles() {
  const group = openGroup();
  const [step, members] = [stepOf(group), shownMembers(group)];
  const total = group.thing === false ? members.length : group.images[step];
  const sample = members.length < total ? `. This page holds a sample of ${members.length}.` : "";
  byId("title").textContent = group.name;
  byId("measure").textContent = group.thing === false ? "Area" : "Score";
  byId("score").value = step;
  byId("threshold").value = thresholds[step].toFixed(2);
  byId("count").textContent = (group.thing ? objectsAt(group, step) : counted(total, "image")) + sample;
  const tiles = members.map((member, rank) => {
    const tile = html(
      "figure",
      { class: "tile" },
      picture(group, member.image, { labelSize: 0.06 }),
      html("figcaption", {}, ...caption(member)),
    );
    return pressable(tile, () => visit({ group: group.id, rank }));
  });
  byId("tiles").replaceChildren(...tiles);
}

function showEnlarged(group) {
  const members = group ? shownMembers(group) : [];
  const member = members[place.rank];
  if (!member) return byId("enlarged").close();
  byId("caption").replaceChildren(...caption(member));
  byId("picture").replaceChildren(picture(group, member.image, { labelSize: 0.026, names: true }));
  byId("previous").disabled = place.rank === 0;
  byId("next").disabled = place.rank === members.length - 1;
  byId("enlarged").showModal();
}

function show(next) {
  const before = openGroup();
  if (!before) overviewScroll = scrollY;
  place = next ?? {};
  const group = openGroup();
  if (group !== before) {
    byId("overview").hidden = Boolean(group);
    byId("browser").hidden = !group;
    if (group) showTiles();
    scrollTo(0, group ? 0 : overviewScroll);
  }
  showEnlarged(group);
}

function visit(next) {
  history.pushState(next, "");
  show(next);
}

function turn(step) {
  const next = { ...place, rank: place.rank + step };
  history.replaceState(next, "");
  show(next);
}

byId("browser").addEventListener("input", (event) => {
  if (event.target.id === "score") steps.set(openGroup(), Number(event.target.value));
  showTiles();
});
byId("back").addEventListener("click", () => history.back());
byId("previous").addEventListener("click", () => turn(-1));
byId("next").addEventListener("click", () => turn(1));
byId("close").addEventListener("click", () => history.back());
byId("enlarged").addEventListener("cancel", () => history.back());
addEventListener("keydown", (event) => {
  if (byId("enlarged").open && !event.altKey) byId({ ArrowLeft: "previous", ArrowRight: "next" }[event.key])?.click();
});
addEventListener("popstate", (event) => show(event.state));
show(history.state);
