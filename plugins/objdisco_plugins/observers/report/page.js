"use strict";
const byId = (id) => document.getElementById(id);
const { minScore, thresholds, colours, topics, unassigned, curves } = JSON.parse(byId("data").textContent);
const images = JSON.parse(byId("images").textContent);
const N_CROPS = 6;
const exportStep = thresholds.indexOf(minScore);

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
  ...unassigned,
  members: ranked(
    images
      .filter((image) => !image.shapes.some((shape) => shape.box && shape.score >= minScore))
      .map((image) => ({ image, score: image.score })),
  ),
};

// `labelSize` is the height of a box's label, as a share of the picture's longer side. A crowd's would hide it.
function drawing(image, shapes, { masks = true, boxes = true, fit = "meet", labelSize = 0, names = false } = {}) {
  const { width, height, uri, name } = image;
  const size = Math.max(width, height) * labelSize * Math.min(1, Math.max(0.6, 3 / Math.sqrt(shapes.length)));
  const labels = [];
  const layers = shapes.toReversed().map(({ topic, score, box, path }) => {
    const title = `${topics[topic].name} ${score.toFixed(2)}`;
    const layer = svg("g", { style: tint(topic) }, svg("title", {}, title));
    if (masks) layer.append(svg("path", { class: "mask", d: path }));
    if (!boxes || !box) return layer;
    layer.append(svg("rect", { class: "box", x: box[0], y: box[1], width: box[2], height: box[3] }));
    const place = {
      class: "label",
      x: box[0] + size / 5,
      y: box[1] + size,
      "font-size": size,
      "stroke-width": size / 4,
    };
    if (size) labels.push(svg("text", place, names ? title : score.toFixed(2)));
    return layer;
  });
  const frame = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: `xMidYMid ${fit}`, role: "img" };
  const photo = svg("image", { href: uri, width, height, preserveAspectRatio: "none" });
  return svg("svg", { ...frame, "aria-label": name }, photo, ...layers, ...labels);
}

const objectsAt = (group, step) =>
  `${counted(group.objects[step], "object")} in ${counted(group.images[step], "image")}`;

function sizeOf(group) {
  if (group === noTopic) return `${counted(group.images[0], "image")} with no object that scores ${minScore} or more`;
  if (!group.thing) {
    const cover = group.members.reduce((sum, { score }) => sum + score, 0) / Math.max(1, images.length);
    return `Background, about ${Math.round(100 * cover)}% of the images' area`;
  }
  if (group.objects[exportStep]) return objectsAt(group, exportStep);
  return group.objects[0] ? `No object scores ${minScore} or more` : "No objects";
}

function card(group) {
  const counts = ({ score }) => !group.thing || score >= minScore || !group.objects[exportStep];
  const crops = group.members
    .filter(counts)
    .slice(0, N_CROPS)
    .map(({ image }) => {
      if (image.crops[group.index]) return html("img", { src: image.crops[group.index], alt: image.name });
      return drawing(
        image,
        image.shapes.filter((shape) => shape.topic === group.index),
        { fit: "slice" },
      );
    });
  const look = { class: "card", style: group === noTopic ? "" : tint(group.index) };
  const parts = [
    html("h3", {}, group.name),
    html("p", { class: "quiet" }, sizeOf(group)),
    html("div", { class: "crops" }, ...crops),
  ];
  return pressable(html("article", look, ...parts), () => visit({ group: group.id }));
}

function pressable(element, action) {
  element.addEventListener("click", action);
  element.addEventListener("keydown", (event) => {
    if (!["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    action();
  });
  return fill(element, { role: "button", tabindex: 0 }, []);
}

const key = (colour, label) => html("span", { class: "key", style: tint(colour) }, label);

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
      svg("polyline", {
        style: tint(index),
        points: x.map((value, i) => `${100 * value},${100 - 100 * y[i]}`).join(" "),
      }),
    ),
  );
  const keys = lines.map((line, index) => key(index, line.label));
  return html("figure", {}, html("figcaption", {}, name.replaceAll("_", " ")), axes, ...keys);
}

const things = groups.filter((group) => group.thing && !group.merged);
byId("things").append(...things.sort((a, b) => b.objects[exportStep] - a.objects[exportStep]).map(card));
byId("rest").append(...[noTopic, ...groups.filter((group) => !group.thing)].map(card));
byId("curves")?.append(...[...new Set(curves.map((curve) => curve.name))].map(plot));
byId("to-skipped")?.addEventListener("click", () => byId("skipped").scrollIntoView());
