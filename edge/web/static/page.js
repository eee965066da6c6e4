// The server draws everything. This fetches it again, and sends forms without leaving the page.

import { followBench } from "./bench.js";
import { morph } from "./morph.js";

const PATIENCE_MS = 3000;
const DOUBLE_CLICK_MS = 500;
const HELD_MS = 1000;

let sending = 0; // counts each form's going and coming, so that a refresh from before is dropped
let pressedAt = -Infinity;
const busy = new Set();
let clicked = null; // the last click that sent a form

function inViewersZone(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    if (isNaN(moment)) continue;
    const local = new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString();
    time.textContent = local.slice(0, "day" in time.dataset ? 10 : 16).replace("T", " ");
    time.title = moment.toString();
  }
  return root;
}

async function parsed(response) {
  return inViewersZone(new DOMParser().parseFromString(await response.text(), "text/html"));
}

function setLost(isLost) {
  document.documentElement.classList.toggle("lost", isLost);
}

function say(words) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad" });
  const close = Object.assign(document.createElement("button"), { textContent: "Close" });
  close.dataset.dismiss = "";
  notice.append(words, close);
  document.getElementById("said").replaceChildren(notice);
}

function keepingFocus(change) {
  const focused = document.activeElement;
  change();
  if (focused !== document.activeElement && focused.isConnected) focused.focus();
  followBench();
}

async function refresh() {
  const { refresh: address, every = 2000 } = document.querySelector("main").dataset;
  try {
    if (address !== undefined && !document.hidden) await renew(address || location.href);
  } catch {
    setLost(true);
  }
  setTimeout(refresh, every);
}

async function renew(address) {
  const before = sending;
  const options = { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(address, options);
  if (response.status === 401) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = await parsed(response);
  // Nothing may move from under a finger.
  if (before !== sending || performance.now() - pressedAt < HELD_MS) return;
  const state = () => document.getElementById("card")?.dataset.state;
  const stateBefore = state();
  keepingFocus(() => {
    for (const part of fresh.querySelectorAll("[data-live]")) {
      const shown = document.getElementById(part.id);
      // A part that holds forms has a version, so that their errors stay until it really changes.
      const isSame = part.dataset.version && part.dataset.version === shown?.dataset.version;
      if (shown && !isSame) morph(shown, part);
    }
  });
  const isSettled = fresh.querySelector("main:not([data-refresh])");
  if (isSettled) delete document.querySelector("main").dataset.refresh;
  if (state() !== stateBefore) document.getElementById("said").replaceChildren();
  setLost(false);
}

async function send(form, button) {
  const body = new FormData(form, button);
  const options = { method: "POST", body, headers: { Accept: "text/html" } };
  const response = await fetch(form.getAttribute("action") ?? location.href, options);
  const fresh = await parsed(response);
  if (!response.ok && response.status !== 422) {
    const problem = fresh.getElementById("problem")?.textContent;
    return say(problem ?? `That failed: ${response.statusText || response.status}.`);
  }
  if (fresh.querySelector("[name=form][value=signin]")) return location.reload();
  if (response.url !== location.href.split("#")[0]) history.replaceState(null, "", response.url);
  document.title = fresh.title;
  if (response.redirected) form.closest("details:not([data-stays])")?.removeAttribute("open");
  keepingFocus(() => {
    morph(document.body, fresh.body);
    if (response.redirected) form.reset();
  });
  form.querySelector("[aria-invalid], .question")?.focus();
  if (response.redirected && button?.dataset.shows) {
    document.getElementById(button.dataset.shows).scrollIntoView({ block: "nearest" });
  }
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  if (busy.has(form)) return;
  busy.add(form);
  sending++;
  document.documentElement.classList.add("busy");
  try {
    await send(form, event.submitter);
  } catch {
    say("No answer came, so that may not have been done. Check before you try again.");
  }
  sending++;
  busy.delete(form);
  document.documentElement.classList.toggle("busy", busy.size > 0);
});

// By the second click of two, the first may have put another button under the pointer.
function isRepeat(click) {
  if (!clicked || click.timeStamp - clicked.timeStamp > DOUBLE_CLICK_MS) return false;
  return Math.hypot(click.clientX - clicked.clientX, click.clientY - clicked.clientY) < 10;
}

addEventListener("click", (event) => {
  if (isRepeat(event)) return event.preventDefault();
  if (event.target.closest("[data-dismiss]")) event.target.closest(".notice").remove();
  if (event.detail && event.target.closest("button")?.form) clicked = event;
});
addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.repeat) event.preventDefault();
});
addEventListener("pointerdown", (event) => (pressedAt = event.timeStamp));
addEventListener("pointerup", () => (pressedAt = -Infinity));
addEventListener("pointercancel", () => (pressedAt = -Infinity));

inViewersZone(document);
followBench();
setTimeout(refresh, 500);
