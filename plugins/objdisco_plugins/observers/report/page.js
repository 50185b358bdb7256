"use strict";
const byId = (id) => document.getElementById(id);
const { model, minScore, colours, topics, unassigned, curves } = JSON.parse(byId("data").textContent);
const images = JSON.parse(byId("images").textContent);
const N_CROPS = 6;

// Names come from the user's files, so they only ever become text nodes.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const tint = (index) => `--colour: ${colours[index % colours.length]}`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const ranked = (members) => members.filter(({ score }) => score >= 0).sort((a, b) => b.score - a.score);

// A group is a topic, or the images that fit none. Its members are the images on this page, best first.
const groups = topics.map((topic, index) => ({
  ...topic,
  index,
  id: `topic_${index + 1}`,
  members: ranked(images.map((image) => ({ image, score: image.shapes.find((s) => s.topic === index)?.score }))),
}));
const noTopic = {
  id: "no_topic",
  name: "No topic",
  atLeast: unassigned,
  members: ranked(
    images
      .filter((image) => !image.shapes.some((shape) => shape.box && shape.score >= minScore))
      .map((image) => ({ image, score: image.score })),
  ),
};

function drawing(image, shapes, { masks = true, boxes = true, fit = "meet" } = {}) {
  const layers = shapes.toReversed().map(({ topic, score, box, path }) => {
    const layer = svg("g", { style: tint(topic) }, svg("title", {}, `${topics[topic].name} ${score.toFixed(2)}`));
    if (masks) layer.append(svg("path", { class: "mask", d: path, transform: "translate(.5 .5)" }));
    if (boxes && box) layer.append(svg("rect", { class: "box", x: box[0], y: box[1], width: box[2], height: box[3] }));
    return layer;
  });
  const { width, height, uri, name } = image;
  const frame = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: `xMidYMid ${fit}`, role: "img" };
  return svg("svg", { ...frame, "aria-label": name }, svg("image", { href: uri, width, height }), ...layers);
}

function sizeOf(group) {
  const [total, confident] = [group.atLeast[0], group.atLeast[Math.round(minScore * 100)]];
  if (group === noTopic) return `${counted(total, "image")} with no object that scores ${minScore} or more`;
  if (!group.thing) {
    const cover = group.members.reduce((sum, { score }) => sum + score, 0) / Math.max(1, images.length);
    return `Background, about ${Math.round(100 * cover)}% of the images' area`;
  }
  if (!total) return "No objects";
  const objects = group.objects > total ? `${counted(group.objects, "object")} in ` : "";
  return `${objects}${counted(total, "image")}, ${confident.toLocaleString("en")} at a score of ${minScore} or more`;
}

function card(group) {
  const crops = group.members.slice(0, N_CROPS).map(({ image }) => {
    if (image.crops[group.index]) return html("img", { src: image.crops[group.index], alt: image.name });
    return drawing(image, image.shapes.filter((shape) => shape.topic === group.index), { fit: "slice" });
  });
  const link = html("a", { href: `#${group.id}` }, html("h3", {}, group.name));
  link.append(html("p", { class: "quiet" }, sizeOf(group)), html("div", { class: "crops" }, ...crops));
  const element = html("article", { class: "card", style: group === noTopic ? "" : tint(group.index) }, link);
  if (group.thing) {
    group.input = html("input", { placeholder: "Name this topic", "aria-label": `Name for ${group.name}` });
    group.input.addEventListener("input", showCommand);
    element.append(group.input);
  }
  return element;
}

function quoted(word) {
  if (/^[\w.=-]+$/.test(word)) return word;
  return /["$`\\!]/.test(word) ? `'${word.replaceAll("'", "'\\''")}'` : `"${word}"`;
}

function showCommand() {
  const named = groups.filter((group) => group.input?.value.trim());
  const words = ["objdisco", "export", "RUN", `model_id=${model}`, `min_score=${minScore}`];
  words.push(...named.map((group) => `names.${group.id}=${group.input.value.trim()}`));
  if (named.length) words.push(`keep=[${named.map((group) => group.id)}]`);
  byId("command").textContent = words.map(quoted).join(" ");
}

function tile(group, { image, score }, threshold) {
  const options = { masks: byId("masks").checked, boxes: byId("boxes").checked };
  const shapes = image.shapes.filter((shape) =>
    shape.topic === group.index ? shape.score >= threshold : byId("others").checked && (!shape.box || shape.score >= threshold),
  );
  const caption = () => html("figcaption", { title: image.name }, html("b", {}, score.toFixed(2)), ` ${image.name}`);
  const element = html("figure", { class: "tile", tabindex: 0 }, drawing(image, shapes, options), caption());
  element.addEventListener("click", () => {
    const keys = shapes.map((shape) => key(shape.topic, `${topics[shape.topic].name} ${shape.score.toFixed(2)}`));
    byId("enlarged").replaceChildren(drawing(image, shapes, options), caption(), ...keys);
    byId("enlarged").showModal();
  });
  element.addEventListener("keydown", (event) => event.key === "Enter" && element.click());
  return element;
}

const key = (colour, label) => html("span", { class: "key", style: tint(colour) }, label);
const openGroup = () => [...groups, noTopic].find((group) => `#${group.id}` === location.hash);

function showTiles() {
  const group = openGroup();
  const step = Number(byId("score").value);
  const members = group.members.filter(({ score }) => score >= step / 100);
  if (byId("ascending").checked) members.reverse();
  const total = group.thing === false ? members.length : group.atLeast[step];
  byId("title").textContent = group.name;
  byId("measure").textContent = group.thing === false ? "Area" : "Score";
  byId("threshold").value = (step / 100).toFixed(2);
  byId("count").textContent = (members.length < total ? `A sample of ${members.length} from ` : "") + counted(total, "image");
  byId("tiles").replaceChildren(...members.map((member) => tile(group, member, step / 100)));
}

let overviewScroll = 0;
function route() {
  const [browsing, wasBrowsing] = [Boolean(openGroup()), byId("overview").hidden];
  if (!wasBrowsing) overviewScroll = scrollY;
  byId("overview").hidden = browsing;
  byId("browser").hidden = !browsing;
  if (browsing) showTiles();
  if (browsing || wasBrowsing) scrollTo(0, browsing ? 0 : overviewScroll);
}

function plot(name) {
  const lines = curves.filter((curve) => curve.name === name);
  const axes = svg("svg", { viewBox: "-14 -3 118 117", role: "img", "aria-label": name });
  for (const tick of [0, 20, 40, 60, 80, 100]) {
    axes.append(
      svg("path", { class: "grid", d: `M${tick} 0V100M0 ${tick}H100` }),
      svg("text", { x: tick, y: 106 }, tick / 100),
      svg("text", { x: -5, y: 101.5 - tick }, tick / 100),
    );
  }
  axes.append(
    svg("text", { x: 50, y: 112 }, lines[0].x_label),
    svg("text", { transform: "translate(-10.5 50) rotate(-90)" }, lines[0].y_label),
    ...lines.map(({ x, y }, index) =>
      svg("polyline", { style: tint(index), points: x.map((value, i) => `${100 * value},${100 - 100 * y[i]}`).join(" ") }),
    ),
  );
  const keys = lines.map((line, index) => key(index, line.label));
  return html("figure", {}, html("figcaption", {}, name.replaceAll("_", " ")), axes, ...keys);
}

const confidentFirst = (group) => -group.atLeast[Math.round(minScore * 100)];
const things = groups.filter((group) => group.thing).sort((a, b) => confidentFirst(a) - confidentFirst(b));
byId("things").append(...things.map(card));
byId("rest").append(...[noTopic, ...groups.filter((group) => !group.thing)].map(card));
byId("naming").hidden = !things.length;
byId("curves")?.append(...[...new Set(curves.map((curve) => curve.name))].map(plot));
document.querySelector(".controls").addEventListener("input", showTiles);
byId("enlarged").addEventListener("click", () => byId("enlarged").close());
addEventListener("hashchange", route);
showCommand();
route();
