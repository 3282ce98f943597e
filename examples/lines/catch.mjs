// A paddle catches a falling ball.
import { createInterface } from "node:readline";

const say = (message) => console.log(JSON.stringify(message));
let gap, height;
say({ inputs: ["gap", "height"], actions: ["left", "stay", "right"] });
for await (const line of createInterface({ input: process.stdin })) {
  const { reset, controls } = JSON.parse(line);
  if (controls) [gap, height] = [gap + { left: 1, stay: 0, right: -1 }[controls.action], height - 1];
  else [gap, height] = [(reset % 13) - 6, 8];
  say({ inputs: { gap, height }, reward: +(height === 0 && gap === 0), terminated: height === 0 });
}
