// What the bench adds: a cue that is heard and felt, and a button that names what was typed.

let sound = null;
let stage = "";
let awake = null;

// A browser plays nothing until someone has touched the page.
addEventListener("click", () => (sound ??= new AudioContext()).resume());
addEventListener("input", nameTheRun);

export function followBench() {
  nameTheRun();
  const now = document.getElementById("cue")?.dataset.stage ?? "";
  if (now === stage) return;
  stage = now;
  if (stage === "inject") alarm();
  if (["wash", "baseline"].includes(stage)) stayAwake();
  if (stage === "ready") awake?.release();
}

function alarm() {
  if (!sound) return;
  navigator.vibrate?.([400, 100, 400]);
  const tone = new OscillatorNode(sound, { frequency: 880 });
  tone.connect(sound.destination);
  tone.start();
  tone.stop(sound.currentTime + 0.6);
}

async function stayAwake() {
  if (awake && !awake.released) return;
  awake = await navigator.wakeLock?.request("screen").catch(() => null);
}

function nameTheRun() {
  const form = document.getElementById("run");
  if (!form) return;
  const typed = (name) => form.elements[name]?.value.trim();
  const words = [
    typed("kind") !== "sample" && typed("kind"),
    typed("sample"),
    typed("lot") && `(lot ${typed("lot")})`,
    typed("expected") && `as ${typed("expected")}`,
    typed("library") && `with library ${typed("library")}`,
  ];
  const name = words.filter(Boolean).join(" ");
  for (const part of document.querySelectorAll("[data-typed]")) part.textContent = name;
  for (const part of document.querySelectorAll("[data-unless-typed]")) part.hidden = Boolean(name);
}
