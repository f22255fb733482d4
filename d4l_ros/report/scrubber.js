// The report's time slider. Its data comes from sections/_scrubber.py and film.py. Text is only ever set as text.
'use strict';

const byId = (id) => document.getElementById(id);
const [data, films] = JSON.parse(byId('data').textContent);
const [GRIP, SLIP, GREY, INK] = [data.colours[0], data.colours[100], '#9aa1a7', '#1d2327'];
const CUE_SECONDS = 30; // shown at once
const MAP_METRES = 12; // from top to bottom
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// The chosen spot is a share of the image's width and height, so that it stays as the images change.
const state = { robot: data.first, seconds: 0, spot: [0.5, 0.7], timer: null };

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (name, attributes, ...children) => filled(document.createElement(name), attributes, children);
const svg = (name, attributes, ...children) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', name), attributes, children);
const polyline = (points) => points.map(([x, y], index) => `${index ? 'L' : 'M'}${x} ${y}`).join('');

/** The index of the item whose time is nearest, or -1 if there are none. */
function nearestIn(items, timeOf, seconds) {
  return least(items, (item) => Math.abs(timeOf(item) - seconds));
}

function least(items, costOf) {
  let [best, lowest] = [-1, Infinity];
  items.forEach((item, index) => {
    const cost = costOf(item, index);
    if (cost < lowest) [best, lowest] = [index, cost];
  });
  return best;
}

function current() {
  const [robot, film] = [data.robots[state.robot], films[state.robot]];
  const number = nearestIn(film.shots, (shot) => shot.seconds, state.seconds);
  const shot = film.shots[number];
  const [u, v] = shot ? state.spot.map((share, axis) => share * shot.size[axis]) : [];
  const patch = shot ? least(shot.centres, (centre) => Math.hypot(centre[0] - u, centre[1] - v)) : -1;
  return { robot, film, shot, patch, swatches: robot.swatches[number] };
}

function square(shot, patch) {
  const [u, v] = shot.centres[patch];
  return { x: u - shot.side / 2, y: v - shot.side / 2, width: shot.side, height: shot.side };
}

const photograph = (shot) => svg('image', { href: shot.picture, width: shot.size[0], height: shot.size[1] });

function drawCamera({ shot, patch }) {
  const camera = byId('camera');
  camera.replaceChildren();
  byId('taken').textContent = shot ? `At ${shot.seconds.toFixed(1)} s.` : 'No image could be used.';
  if (!shot) return;
  const hatching = svg(
    'pattern',
    { id: 'hatching', width: 9, height: 9, patternUnits: 'userSpaceOnUse', patternTransform: 'rotate(45)' },
    svg('rect', { width: 1, height: 9, fill: 'black' }),
    svg('rect', { x: 1, width: 1, height: 9, fill: 'white' }),
  );
  const tints = svg('g', { opacity: 0.4, 'shape-rendering': 'crispEdges' });
  const hatches = svg('g', { fill: 'url(#hatching)' });
  shot.centres.forEach((_, index) => {
    const fill = shot.known[index] ? { fill: data.colours[shot.probability[index]] } : {};
    (shot.known[index] ? tints : hatches).append(svg('rect', { ...square(shot, index), ...fill }));
  });
  camera.setAttribute('viewBox', `0 0 ${shot.size.join(' ')}`);
  camera.append(hatching, photograph(shot), ...(byId('tinted').checked ? [tints, hatches] : []));
  for (const [stroke, width] of patch < 0 ? [] : [['black', 3.5], ['white', 1.5]]) {
    camera.append(svg('rect', { ...square(shot, patch), class: 'chosen', fill: 'none', stroke, 'stroke-width': width }));
  }
}

function drawAnswer({ robot, shot, patch, swatches }) {
  if (patch < 0) return byId('answer').replaceChildren(html('p', {}, 'No ground is in view.'));
  const [known, probability, traction] = [shot.known[patch], shot.probability[patch], shot.traction[patch]];
  const [ahead, left] = shot.ground[patch].map((centimetres) => centimetres / 100);
  const place = `${Math.abs(ahead).toFixed(1)}\u00a0m ${ahead < 0 ? 'behind' : 'ahead'} and ` +
    `${Math.abs(left).toFixed(1)}\u00a0m to the ${left < 0 ? 'right' : 'left'}`;
  const odds = `${probability}% chance of slip` + (known && traction >= 0 ? `, traction ${traction}%` : '');
  const viewBox = Object.values(square(shot, patch)).join(' ');
  byId('answer').replaceChildren(
    svg('svg', { class: 'zoom crisp', viewBox, role: 'img', 'aria-label': 'The chosen patch' }, photograph(shot)),
    html('h3', {}, !known ? 'Unknown' : shot.slippery[patch] ? 'Slippery' : 'Firm'),
    html('p', {}, data.reasons[shot.reason[patch]]),
    html('p', {}, known ? `${odds}. It lies ${place}.` : `It lies ${place}.`),
    html('h4', {}, 'The nearest ground that was felt'),
    ...feltGround(robot, shot, patch, data.swatches[swatches[shot.nearest[patch]]]),
  );
}

/** It is sought among the ground of the predicted class. */
function feltGround(robot, shot, patch, swatch) {
  const [felt, sought] = [shot.felt[shot.nearest[patch]], shot.slippery[patch] ? 'slippery' : 'firm'];
  if (!felt) return [html('p', {}, `${robot.name} had not yet learned of any ${sought} ground.`)];
  const deed = [html('b', {}, felt.author), felt.slip ? ' slipped on it' : ' gripped on it'];
  if (!swatch) return [html('p', {}, ...deed, '. This replay has no patches of it.')];
  const traction = swatch.traction === null ? '' : `, with a traction of ${swatch.traction}%`;
  const news = `${robot.name} had not felt such ground itself. It knows it from a teammate.`;
  return [
    html('img', { class: 'patches', src: swatch.picture, alt: 'Patches of that ground' }),
    html('p', {}, ...deed, `, first at ${swatch.first} s${traction}.`),
    ...(felt.foreign && shot.known[patch] ? [html('p', { class: 'verdict' }, news)] : []),
  ];
}

/** In a picture y points down, so a place x, y is drawn at x, -y. */
function drawMap({ robot, film, shot, patch }) {
  const poseAt = (seconds) => robot.route[nearestIn(robot.route, (pose) => pose[0], seconds)];
  const [frame, here] = [byId('window'), poseAt(state.seconds)];
  frame.replaceChildren();
  if (!here) return;
  const [now, x, y] = here;
  const placed = ([, px, py, yaw], [ahead, left]) => [
    px - x + ahead * Math.cos(yaw) - left * Math.sin(yaw),
    y - py - ahead * Math.sin(yaw) - left * Math.cos(yaw),
  ];
  frame.setAttribute('viewBox', [-2 / 3, -1 / 2, 4 / 3, 1].map((share) => share * MAP_METRES).join(' '));
  const map = film.maps[nearestIn(film.maps, (each) => each.seconds, now)];
  if (map) {
    const [left, top, width, height] = map.box;
    frame.append(svg('image', { class: 'crisp', href: map.picture, x: left - x, y: top + y, width, height }));
  }
  const since = Math.max(0, ...robot.resets.filter((seconds) => seconds <= now));
  const route = polyline(robot.route.filter(([at]) => since <= at && at <= now).map((pose) => placed(pose, [0, 0])));
  const body = [[0.6, 0], [-0.45, 0.35], [-0.45, -0.35]].map((corner) => placed(here, corner)).join(' ');
  const scale = [-0.6 * MAP_METRES, 0.45 * MAP_METRES];
  frame.append(
    svg('path', { class: 'line', d: route, stroke: robot.colour }),
    svg('polygon', { points: body, fill: robot.colour, stroke: 'white', 'stroke-width': 0.08 }),
    svg('path', { class: 'line', d: `M${scale.join(' ')}h2`, stroke: INK }),
    svg('text', { transform: `translate(${scale[0]} ${scale[1] - 0.25}) scale(0.045)` }, '2 m'),
  );
  if (patch >= 0) {
    const [cx, cy] = placed(poseAt(shot.seconds), shot.ground[patch].map((centimetres) => centimetres / 100));
    frame.append(svg('circle', { cx, cy, r: 0.3, fill: 'none', stroke: INK, 'stroke-width': 0.09 }));
  }
}

/** Each cue's name, its value in a contact, and its thresholds. A contact is label, time and four measurements. */
function cuesOf({ thresholds }) {
  const error = ([, , expected, measured]) => (measured === null ? null : Math.abs(measured - expected));
  return [
    ['Yaw rate, rad/s', (contact) => contact[3], []],
    ['Yaw error, rad/s', error, [thresholds.gamma]],
    ['Effort in turns', (contact) => contact[4], [thresholds.slip_effort, thresholds.grip_effort].filter(Boolean)],
    ['Wheelspin, share lost', (contact) => contact[5], [thresholds.max_wheelspin]],
  ];
}

function drawCues({ robot }) {
  const [width, left, rowHeight, heading] = [byId('cues').clientWidth, 48, 84, 24];
  const start = state.seconds - CUE_SECONDS / 2;
  const across = (seconds) => left + ((seconds - start) / CUE_SECONDS) * (width - left);
  const shown = robot.contacts.filter(([, at]) => start <= at && at <= start + CUE_SECONDS);
  const cues = cuesOf(robot).filter(([, valueOf]) => robot.contacts.some((contact) => valueOf(contact) !== null));
  if (!cues.length) return byId('cues').replaceChildren(html('p', {}, 'This robot measured no turn and no wheelspin.'));
  const bottom = cues.length * rowHeight;
  const chart = svg('svg', { width, height: bottom + 18, role: 'img', 'aria-label': 'The cues round this moment' });
  for (let at = Math.max(0, Math.ceil((start + 1) / 5) * 5); at < start + CUE_SECONDS - 1; at += 5) {
    chart.append(svg('text', { class: 'x', x: across(at), y: bottom + 15 }, `${at} s`));
  }
  cues.forEach(([name, valueOf, limits], row) => {
    const values = [0, ...limits, ...robot.contacts.map(valueOf)];
    const [low, high] = [Math.min(...values), Math.max(...values) || 1];
    const down = (value) => (row + 1) * rowHeight - 4 - ((value - low) / (high - low)) * (rowHeight - heading - 6);
    const level = (value, style) => svg('path', { ...style, d: `M${left} ${down(value)}H${width}` });
    chart.append(
      svg('text', { x: left, y: row * rowHeight + 17 }, name),
      ...[low, high].map((value) => svg('text', { class: 'y', x: left - 5, y: down(value) + 4 }, +value.toPrecision(2))),
      level(0, { class: 'rule' }),
      ...limits.map((limit) => level(limit, { class: 'dashed', stroke: INK })),
    );
    for (const [label, stroke] of [[null, GREY], [0, GRIP], [1, SLIP]]) {
      const dots = shown.filter((contact) => contact[0] === label && valueOf(contact) !== null);
      const d = dots.map((contact) => `M${across(contact[1])} ${down(valueOf(contact))}h0`).join('');
      chart.append(svg('path', { class: 'dots', d, stroke }));
    }
  });
  chart.append(svg('path', { class: 'line', d: `M${across(state.seconds)} 18V${bottom}`, stroke: robot.colour }));
  byId('cues').replaceChildren(chart);
}

function draw() {
  const now = current();
  byId('time').value = state.seconds;
  byId('clock').textContent = `${Math.round(state.seconds)} s`;
  for (const part of [drawCamera, drawAnswer, drawMap, drawCues]) part(now);
}

function goTo(seconds) {
  state.seconds = seconds;
  draw();
}

/** Go to a moment, and choose a patch that shows a teammate's ground if there is one: slippery first, then central. */
function visit(seconds) {
  state.seconds = seconds;
  const { shot } = current();
  const borrowed = least(shot?.centres ?? [], ([u, v], index) => {
    if (!shot.known[index] || !shot.felt[shot.nearest[index]]?.foreign) return Infinity;
    return 1 - shot.slippery[index] + Math.hypot(u / shot.size[0] - 0.5, v / shot.size[1] - 0.6);
  });
  return borrowed < 0 ? draw() : choosePatch(shot, shot.centres[borrowed]);
}

function chooseRobot(index) {
  state.robot = byId('robot').selectedIndex = index;
  const robot = data.robots[index];
  const buttons = robot.moments.map(([name, seconds]) => {
    const button = html('button', { type: 'button' }, name);
    button.addEventListener('click', () => visit(seconds));
    return button;
  });
  byId('moments').replaceChildren(...buttons);
  byId('strip').setAttribute('viewBox', `0 0 ${byId('time').max} 1`);
  byId('strip').replaceChildren(
    ...[GRIP, SLIP].map((stroke, slip) => {
      const labels = robot.contacts.filter(([label]) => label === slip);
      return svg('path', { d: labels.map(([, at]) => `M${at} 0v1`).join(''), stroke });
    }),
  );
}

function choosePatch(shot, point) {
  state.spot = point.map((pixels, axis) => pixels / shot.size[axis]);
  draw();
}

function togglePlaying() {
  const end = Number(byId('time').max);
  const step = () => (state.seconds < end ? goTo(Math.floor(state.seconds) + 1) : togglePlaying());
  if (!state.timer && state.seconds >= end) goTo(0);
  state.timer = state.timer ? clearInterval(state.timer) : setInterval(step, 333);
  byId('play').textContent = state.timer ? 'Pause' : 'Play';
}

byId('camera').addEventListener('click', (event) => {
  const { shot } = current();
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId('camera').getScreenCTM().inverse());
  if (shot) choosePatch(shot, [point.x, point.y]);
});
byId('camera').addEventListener('keydown', (event) => {
  const [{ shot, patch }, direction] = [current(), ARROWS[event.key]];
  if (!direction || patch < 0) return;
  event.preventDefault();
  const from = shot.centres[patch];
  const next = least(shot.centres, ([u, v]) => {
    const along = (u - from[0]) * direction[0] + (v - from[1]) * direction[1];
    return along > 1 ? 3 * Math.hypot(u - from[0], v - from[1]) - 2 * along : Infinity;
  });
  if (next >= 0) choosePatch(shot, shot.centres[next]);
});
byId('robot').addEventListener('change', (event) => {
  chooseRobot(event.target.selectedIndex);
  draw();
});
byId('time').addEventListener('input', (event) => goTo(Number(event.target.value)));
byId('tinted').addEventListener('change', draw);
byId('play').addEventListener('click', togglePlaying);
window.addEventListener('resize', () => drawCues(current()));

chooseRobot(data.first);
visit(data.robots[data.first].moments[0]?.[1] ?? byId('time').max / 2);
