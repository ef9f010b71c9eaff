// The 3D view. Points are drawn by hand into a depth buffer, so it works wherever WebGL is switched off.
const NONE = 255;
const STRIDE = 12; // bytes of a point: x y z (int16, cm × zoom), label, true label, vx vy (int8), flow error, moves
const [GREY, FAINT, RED, YELLOW, WHITE] = [[96, 104, 122], [52, 58, 74], [255, 84, 96], [250, 255, 70], [235, 240, 250]];
const EDGES = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((a) => [1, 2, 4].filter((bit) => !(a & bit)).map((bit) => [a, a | bit]));

const mix = (a, b, share) => a.map((value, index) => Math.round(value + (b[index] - value) * Math.min(Math.max(share, 0), 1)));
const packed = ([red, green, blue]) => (255 << 24) | (blue << 16) | (green << 8) | red;
const hue = (angle) => [0, 2.094, 4.189].map((phase) => Math.round(165 + 90 * Math.cos(angle - phase)));
const heightColour = (z) => mix([56, 92, 170], [240, 226, 140], (z + 2) / 4.5);

class Viewer {
  constructor(view) {
    this.view = view;
    this.context = $("canvas").getContext("2d");
    this.frames = view.frames.map((frame) => {
      const text = atob(frame.points);
      const bytes = new Uint8Array(text.length);
      for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
      return { ...frame, bytes, signed: new Int8Array(bytes.buffer), xyz: new Int16Array(bytes.buffer) };
    });
    this.modes = this.colourModes();
    this.mode = this.modes[0];
    this.layers = { Boxes: true, Captions: true };
    if (this.frames.some((frame) => frame.truth.length)) this.layers.Truth = true;
    if (this.frames.some((frame) => frame.grippers.length)) this.layers.Grasps = true;
    this.home();
    this.addControls();
    this.show(0);
    new ResizeObserver(() => this.draw()).observe($("canvas"));
  }

  // Each mode colours the point whose bytes start at `at`, and has a legend.
  colourModes() {
    const byClass = (index) => colours.get(this.view.names[index]) ?? FAINT;
    const has = (offset) => this.frames.some(({ bytes }) => bytes.some((value, at) => at % STRIDE === offset && value !== NONE));
    const [labels, truth, flow] = [has(6), has(7), this.frames.some((frame) => frame.hasFlow)];
    const classes = () => this.view.names.slice(0, 24).map((name) => key(name));
    const { errorStep } = this.view;
    return [
      labels && { name: "Labels", legend: classes, colour: ({ bytes }, at) => byClass(bytes[at + 6]) },
      truth && { name: "True labels", legend: classes, colour: ({ bytes }, at) => byClass(bytes[at + 7]) },
      labels && truth && {
        name: "Label errors",
        legend: () => [key("wrong", RED), key("right", GREY), key("no truth", FAINT)],
        colour: ({ bytes }, at) => (bytes[at + 7] === NONE ? FAINT : bytes[at + 6] === bytes[at + 7] ? GREY : RED),
      },
      flow && {
        name: "Flow",
        legend: () => [...["moves ahead", "left", "back", "right"].map((name, turn) => key(name, hue((turn * Math.PI) / 2))), key("static", GREY)],
        colour: ({ bytes, signed }, at) => (bytes[at + 11] ? hue(Math.atan2(signed[at + 9], signed[at + 8])) : GREY),
      },
      has(10) && {
        name: "Flow error",
        legend: () => [key("none", GREY), key("2 m/s or more", RED), key("no truth", FAINT)],
        colour: ({ bytes }, at) => (bytes[at + 10] === NONE ? FAINT : mix(GREY, RED, (bytes[at + 10] * errorStep) / 2)),
      },
      { name: "Height", legend: classes, colour: ({ xyz }, at) => heightColour(xyz[at / 2 + 2] / 100 / Math.max(this.view.zoom / 3, 1) + (this.view.zoom > 1) * 2) },
    ].filter(Boolean);
  }

  // Looks from behind the sensor at the frame's close-up, or else from far enough back to show most of the points.
  home() {
    const { xyz, closeUp } = [this.frames[this.index ?? 0], ...this.frames].find((frame) => frame.xyz.length) ?? { xyz: [] };
    const some = Array.from({ length: Math.min(xyz.length / 6, 2000) }, (_, point) => [0, 1, 2].map((axis) => xyz[6 * point + axis] / 100));
    const quantile = (values, share) => values.sort((a, b) => a - b)[Math.floor(share * values.length)];
    const target = [0, 1, 2].map((axis) => quantile(some.map((point) => point[axis]), axis < 2 ? 0.5 : 0.15) ?? [25, 0, -1.7][axis]);
    const reach = quantile(some.map(([x, y]) => Math.hypot(x - target[0], y - target[1])), 0.75) ?? 28;
    this.ground = target[2];
    this.camera = { target, turn: -0.3, pitch: 0.5, distance: Math.min(Math.max(2.2 * reach, 4), 65) };
    if (closeUp) Object.assign(this.camera, { target: [...closeUp.target], distance: 3 * closeUp.radius });
  }

  addControls() {
    const canvas = $("canvas");
    const button = (name, pressed, act) => html("button", { "aria-pressed": pressed, click: () => { act(); buttons(); this.show(this.index); } }, name);
    const buttons = () => {
      $("modes").replaceChildren(...this.modes.map((mode) => button(mode.name, mode === this.mode, () => (this.mode = mode))));
      $("layers").replaceChildren(
        ...Object.entries(this.layers).map(([name, on]) => button(name, on, () => (this.layers[name] = !on))),
        button("From above", false, () => Object.assign(this.camera, { turn: 0, pitch: Math.PI / 2 })),
        button("Reset view", false, () => this.home()),
      );
    };
    buttons();
    $("scrub").max = this.frames.length - 1;
    $("scrub").oninput = () => this.show($("scrub").valueAsNumber);
    $("play").onclick = () => {
      this.timer = this.timer ? clearInterval(this.timer) : setInterval(() => this.show((this.index + 1) % this.frames.length), 100);
      $("play").textContent = this.timer ? "Pause" : "Play";
    };
    document.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step && event.target.tagName !== "INPUT") this.show(Math.min(Math.max(this.index + step, 0), this.frames.length - 1));
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = (event) => event.buttons && this.drag(event);
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.camera.distance = Math.min(Math.max(this.camera.distance * 1.15 ** Math.sign(event.deltaY), 1), 500);
      this.draw();
    };
  }

  drag({ movementX, movementY, shiftKey, buttons }) {
    const { camera } = this;
    if (shiftKey || buttons !== 1) {
      const [across, along] = [movementX, movementY].map((pixels) => (pixels * camera.distance) / 800);
      camera.target[0] += along * Math.cos(camera.turn) - across * Math.sin(camera.turn);
      camera.target[1] += along * Math.sin(camera.turn) + across * Math.cos(camera.turn);
    } else {
      camera.turn -= movementX / 200;
      camera.pitch = Math.min(Math.max(camera.pitch + movementY / 200, -Math.PI / 2), Math.PI / 2);
    }
    this.draw();
  }

  show(index) {
    const frame = this.frames[(this.index = index)];
    this.pointColours = Int32Array.from({ length: frame.bytes.length / STRIDE }, (_, point) => packed(this.mode.colour(frame, point * STRIDE)));
    $("scrub").value = index;
    $("position").textContent = `${frame.number + 1} of ${this.view.count}`;
    $("caption").textContent = [frame.name, `${frame.time} s`, ...faults(frame)].join(" · ");
    const truthKeys = this.layers.Truth ? [key("truth (dashed)", WHITE), key("missed or false", YELLOW)] : [];
    const graspKeys = this.layers.Grasps ? [key("likely grasp", [0, 255, 0]), key("unlikely grasp", [255, 0, 0])] : [];
    $("legend").replaceChildren(...this.mode.legend(), ...truthKeys, ...graspKeys);
    $("worst").querySelectorAll("button").forEach((button, rank) => button.setAttribute("aria-pressed", this.view.worst[rank] === index));
    this.draw();
  }

  draw() {
    const canvas = $("canvas");
    this.scale = Math.min(window.devicePixelRatio, 2);
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.max(Math.round(size * this.scale), 1));
    const { target, turn, pitch, distance } = this.camera;
    const [cos, sin, level, down] = [Math.cos(turn), Math.sin(turn), Math.cos(pitch), Math.sin(pitch)];
    const [focal, middleX, middleY] = [1.45 * canvas.height, canvas.width / 2, canvas.height / 2];
    this.project = (x, y, z) => {
      const [ahead, left, up] = [(x - target[0]) * cos + (y - target[1]) * sin, (y - target[1]) * cos - (x - target[0]) * sin, z - target[2]];
      const depth = distance + ahead * level - up * down;
      return { u: middleX - (focal * left) / depth, v: middleY - (focal * (ahead * down + up * level)) / depth, depth };
    };
    const frame = this.frames[this.index];
    this.drawPoints(frame);
    this.captions = [];
    this.drawRings();
    if (this.mode.name === "Flow") this.drawFlow(frame);
    if (this.layers.Truth) for (const box of frame.truth) this.drawBox(box, true);
    if (this.layers.Boxes) for (const box of frame.boxes) this.drawBox(box, false);
    if (this.layers.Grasps) for (const gripper of frame.grippers) this.drawGripper(gripper);
    this.drawCaptions();
  }

  drawPoints({ xyz }) {
    const { width, height } = $("canvas");
    const image = this.context.createImageData(width, height);
    const pixels = new Int32Array(image.data.buffer).fill(packed([9, 11, 17]));
    const depths = new Float32Array(width * height).fill(Infinity);
    for (let point = 0; point < this.pointColours.length; point++) {
      const { u, v, depth } = this.project(xyz[6 * point] / 100, xyz[6 * point + 1] / 100, xyz[6 * point + 2] / 100);
      const size = Math.round(this.scale * (this.view.zoom > 10 ? 4 : depth < 18 || this.view.zoom > 1 ? 3 : 2));
      if (!(depth > 0.3 && u >= 0 && v >= 0 && u < width - size && v < height - size)) continue;
      for (let row = 0, start = (v | 0) * width + (u | 0); row < size; row++, start += width) {
        for (let at = start; at < start + size; at++) {
          if (depth >= depths[at]) continue;
          depths[at] = depth;
          pixels[at] = this.pointColours[point];
        }
      }
    }
    this.context.putImageData(image, 0, 0);
  }

  drawRings() {
    for (const radius of [20, 40, 60]) {
      const at = (step) => [radius * Math.cos((step * Math.PI) / 36), radius * Math.sin((step * Math.PI) / 36), this.ground];
      this.stroke(Array.from({ length: 72 }, (_, step) => [at(step), at(step + 1)]), css(GREY, 0.3), 1);
      this.captions.push({ text: `${radius / this.view.zoom} m`, colour: css(GREY), rank: -1, ...this.project(...at(9)) });
    }
  }

  // A tail on some moving points, as long as a fifth of a second's travel.
  drawFlow({ bytes, signed, xyz }) {
    const tails = [];
    for (let at = 0; at < bytes.length && tails.length < 1500; at += 5 * STRIDE) {
      if (!bytes[at + 11]) continue;
      const [x, y, z] = [0, 1, 2].map((axis) => xyz[at / 2 + axis] / 100);
      const [dx, dy] = [8, 9].map((offset) => (signed[at + offset] * this.view.speedStep) / 5);
      tails.push([[x, y, z], [x + dx, y + dy, z]]);
    }
    this.stroke(tails, css(WHITE, 0.3), 1);
  }

  drawBox([x, y, z, length, width, height, yaw, index, score, id, wrong], isTruth) {
    const mistake = this.layers.Truth ? wrong : 0;
    const place = (ahead, left, up) => [
      x + ahead * length * Math.cos(yaw) - left * width * Math.sin(yaw),
      y + ahead * length * Math.sin(yaw) + left * width * Math.cos(yaw),
      z + up * height,
    ];
    const corner = (bits) => place(...[4, 2, 1].map((bit) => (bits & bit ? 0.5 : -0.5)));
    const lines = [...EDGES.map((edge) => edge.map(corner)), [corner(5), place(0.2, 0, 0.5)], [corner(7), place(0.2, 0, 0.5)]];
    const name = this.view.names[index] ?? "ignored";
    const rgb = mistake ? YELLOW : isTruth ? WHITE : (colours.get(name) ?? GREY);
    const weak = isTruth ? index === NONE : score < this.view.confident;
    this.stroke(lines, css(rgb, weak ? 0.3 : isTruth && !mistake ? 0.65 : 1), isTruth && !mistake ? 1 : 1.6, isTruth ? [4, 3] : []);
    if (!this.layers.Captions || weak || (isTruth && !mistake)) return;
    const text = isTruth ? `missed ${name}` : `${mistake ? "false " : ""}${name}${id && id < 2 ** 31 ? ` #${id}` : ""} ${Math.round(100 * score)}%`;
    const above = this.project(x, y, z + height / 2 + 0.7);
    this.captions.push({ text, colour: css(mix(rgb, WHITE, 0.45)), rank: mistake, ...above });
  }

  // A dark edge sets it off from its object.
  drawGripper([ends, rgb]) {
    const lines = ends.flatMap((end, at) => (at % 2 ? [[ends[at - 1], end]] : []));
    this.context.lineCap = "round";
    this.stroke(lines, "#090b11", 6);
    this.stroke(lines, css(rgb), 3);
  }

  stroke(lines, colour, width, dashes = []) {
    const { context } = this;
    context.beginPath();
    for (const line of lines) {
      const [a, b] = line.map((point) => this.project(...point));
      if (Math.min(a.depth, b.depth) < 0.3) continue;
      context.moveTo(a.u, a.v);
      context.lineTo(b.u, b.v);
    }
    Object.assign(context, { strokeStyle: colour, lineWidth: width * this.scale });
    context.setLineDash(dashes.map((dash) => dash * this.scale));
    context.stroke();
  }

  // Mistakes first, then from near to far, leaving out any that would cover another.
  drawCaptions() {
    const { context } = this;
    const written = [];
    Object.assign(context, { font: `${11 * this.scale}px system-ui, sans-serif`, textAlign: "center" });
    Object.assign(context, { strokeStyle: "#090b11", lineWidth: 3 * this.scale, lineJoin: "round" });
    context.setLineDash([]);
    for (const { text, colour, u, v, depth } of this.captions.sort((a, b) => b.rank - a.rank || a.depth - b.depth)) {
      const half = context.measureText(text).width / 2 + 4;
      const covers = (other) => Math.abs(other.u - u) < other.half + half && Math.abs(other.v - v) < 15 * this.scale;
      if (depth < 0.3 || written.some(covers)) continue;
      written.push({ u, v, half });
      context.fillStyle = colour;
      context.strokeText(text, u, v);
      context.fillText(text, u, v);
    }
  }
}

function faults(frame) {
  return [
    !frame.answered && "no result",
    frame.missed && `${frame.missed} missed`,
    frame.false && `${frame.false} false`,
    frame.labels >= 0.005 && `${(100 * frame.labels).toFixed(0)}% mislabelled`,
    frame.flow >= 0.005 && `flow off by ${frame.flow.toFixed(2)} m`,
  ].filter(Boolean);
}
