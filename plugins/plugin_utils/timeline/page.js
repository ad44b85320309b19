// SPDX-License-Identifier: Apache-2.0
// Times are milliseconds from the start. The data is only ever set as text.
"use strict";

const CROWD = 12;
const MAX_ZOOM = 1024;
const TICK_PIXELS = 90;
const TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];
const SPENT = { pauses: "in a fixed pause", retries: "between retries", waits: "waiting" };

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const chart = byId("chart");
const lanes = data.lanes.map(({ host, runs }) => ({ host, runs: runs.map(unpacked), track: null }));
const cursor = make("div", "cursor");
let axis;
let chosen = null;
let zoom = 1;

function unpacked([task, start, end, status = "ok", stretches = [], reasons = []]) {
  const [name, place] = data.tasks[task];
  stretches = stretches.map(([kind, start, end, holdsAll]) => ({ kind, start, end, holdsAll }));
  return { name, place, start, end, status, stretches, reasons };
}

function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function placed(element, { start, end }) {
  element.style.left = `${(100 * start) / data.elapsed}%`;
  element.style.width = `${(100 * (end - start)) / data.elapsed}%`;
  return element;
}

function seconds(time) {
  return `${(time / 1000).toFixed(time < 1000 ? 2 : 1)} s`;
}

function addLane(parent, name, className = "") {
  const [label, track] = [make("div", "name", name), make("div", "track")];
  label.title = name;
  parent.append(make("div", `lane ${className}`, label, track));
  return track;
}

function drawHeads(parent) {
  const heads = parent.appendChild(make("div", "heads"));
  axis = addLane(heads, "");
  const plays = addLane(heads, "play");
  data.plays.forEach(([start, name], index) => {
    const end = data.plays[index + 1]?.[0] ?? data.elapsed;
    plays.appendChild(placed(make("div", "label", make("span", "", name)), { start, end })).title = name;
  });
  const dead = addLane(heads, "dead time");
  for (const [kind, start, end] of data.dead) dead.append(placed(make("div", kind), { start, end }));
}

function drawLanes(parent) {
  const bands = parent.appendChild(make("div", "bands"));
  parent.classList.toggle("crowded", lanes.length > CROWD);
  lanes.forEach((lane, laneIndex) => {
    const track = (lane.track = addLane(parent, lane.host, "host"));
    lane.runs.forEach((run, index) => {
      track.append(placed(make("div", `work ${run.status}${index % 2 ? " other" : ""}`), run));
    });
    // After all the work, so that a narrow one is not covered by its neighbour.
    for (const stretch of lane.runs.flatMap((run) => run.stretches)) {
      track.append(placed(make("div", stretch.kind), stretch));
      if (stretch.holdsAll) bands.append(placed(make("div", stretch.kind), stretch));
    }
    const under = (event) => {
      const box = track.getBoundingClientRect();
      return nearest(lane, ((event.clientX - box.left) / box.width) * data.elapsed);
    };
    track.addEventListener("click", (event) => choose(laneIndex, under(event), false));
    track.addEventListener("mousemove", (event) => (track.title = lane.runs[under(event)].name));
  });
}

function drawAxis() {
  const least = ((data.elapsed / 1000) * TICK_PIXELS) / Math.max(1, axis.clientWidth);
  const step = 1000 * (TICKS.find((each) => each >= least) ?? Math.ceil(least / 3600) * 3600);
  axis.replaceChildren();
  for (let start = 0; start + step / 2 < data.elapsed; start += step) {
    const label = step >= 60000 ? `${start / 60000} min` : `${start / 1000} s`;
    axis.append(placed(make("div", "label tick", label), { start, end: start + step }));
  }
}

function drawSections() {
  for (const { kind, title, total, entries } of data.sections.filter((each) => each.entries.length)) {
    const head = make("tr", "", ...["Time", "Task", "File", "Hosts", "Found"].map((text) => make("th", "", text)));
    const body = make("tbody");
    for (const entry of entries) {
      const [name, place] = data.tasks[entry.task];
      const button = make("button", "", name);
      button.addEventListener("click", () => {
        chart.focus();
        choose(entry.lane, lanes[entry.lane].runs.findLastIndex((run) => run.start <= entry.start));
      });
      const cells = [entry.seconds, button, place, entry.hosts, entry.brief.join("\n")];
      body.append(make("tr", "", ...cells.map((cell) => make("td", "", cell))));
    }
    const heading = make("h2", "", make("i", kind), `${title}: ${total}`);
    byId("sections").append(heading, make("table", "", make("thead", "", head), body));
  }
}

function nearest(lane, time) {
  const distances = lane.runs.map((run) => Math.max(run.start - time, time - run.end, 0));
  return distances.reduce((best, distance, index) => (distance < distances[best] ? index : best), 0);
}

function choose(laneIndex, runIndex, reveal = true) {
  const lane = lanes[laneIndex];
  const run = lane?.runs[runIndex];
  if (!run) return;
  chosen = { laneIndex, runIndex, lane, run };
  lane.track.append(placed(cursor, run));
  if (reveal) cursor.scrollIntoView({ block: "nearest", inline: "nearest" });

  const took = seconds(run.end - run.start);
  const facts = [`${run.status} on ${lane.host}`, `began at ${seconds(run.start)}`, `took ${took}`];
  for (const [kind, words] of Object.entries(SPENT)) {
    const own = run.stretches.filter((each) => each.kind === kind);
    if (own.length) facts.push(`${seconds(own.reduce((sum, each) => sum + each.end - each.start, 0))} ${words}`);
  }
  if (run.stretches.some((each) => each.holdsAll)) facts.push("it held up every host");
  byId("details").replaceChildren(
    make("h2", "", run.name),
    make("p", "faint", [run.place, ...facts].filter(Boolean).join(" · ")),
    make("pre", "", run.reasons.join("\n")),
  );
  byId("details").scrollTop = 0;
}

function moveAcross(by) {
  const { laneIndex, run } = chosen;
  const lane = lanes[laneIndex + by];
  if (!lane) return;
  // The same task if it ran there too, since hosts seldom begin it at the same moment.
  const same = lane.runs.filter((each) => each.name === run.name && each.place === run.place);
  const runs = same.length ? same : lane.runs;
  choose(laneIndex + by, lane.runs.indexOf(runs[nearest({ runs }, (run.start + run.end) / 2)]));
}

function moveToWaiting(by) {
  const { laneIndex, runIndex, lane } = chosen;
  let index = runIndex + by;
  while (lane.runs[index]?.stretches.length === 0) index += by;
  choose(laneIndex, index);
}

function zoomBy(factor) {
  const middle = (chart.scrollLeft + axis.clientWidth / zoom / 2) / axis.clientWidth;
  zoom = Math.min(MAX_ZOOM, Math.max(1, zoom * factor));
  byId("lanes").style.width = `calc(var(--names) + (100% - var(--names)) * ${zoom})`;
  const centre = chosen ? (chosen.run.start + chosen.run.end) / 2 / data.elapsed : middle;
  chart.scrollLeft = (centre - 1 / zoom / 2) * axis.clientWidth;
  drawAxis();
}

const MOVES = {
  ArrowLeft: () => choose(chosen.laneIndex, chosen.runIndex - 1),
  ArrowRight: () => choose(chosen.laneIndex, chosen.runIndex + 1),
  ArrowUp: () => moveAcross(-1),
  ArrowDown: () => moveAcross(1),
  Home: () => choose(chosen.laneIndex, 0),
  End: () => choose(chosen.laneIndex, chosen.lane.runs.length - 1),
  n: () => moveToWaiting(1),
  p: () => moveToWaiting(-1),
};
const ZOOMS = { "+": 2, "=": 2, "-": 0.5 };

function onKey(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.ctrlKey || event.metaKey || event.altKey || !(key in MOVES || key in ZOOMS)) return;
  event.preventDefault();
  if (key in ZOOMS) zoomBy(ZOOMS[key]);
  else if (chosen) MOVES[key]();
  else choose(0, 0);
}

document.title = byId("headline").textContent = `Timeline: ${data.headline}`;
drawHeads(byId("lanes"));
drawLanes(byId("lanes"));
drawAxis();
drawSections();
chart.addEventListener("keydown", onKey);
byId("zoom-in").addEventListener("click", () => zoomBy(2));
byId("zoom-out").addEventListener("click", () => zoomBy(0.5));
window.addEventListener("resize", drawAxis);
