// Keeps a page up to date, and sends its forms. The server draws everything; an event only says when.

const token = new URLSearchParams(location.search).get("token") ?? "";
const root = document.documentElement;
/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Storage can be switched off. @param {string} [chosen] */
function applyTheme(chosen) {
  if (chosen) root.dataset.theme = chosen;
  try {
    if (chosen) localStorage.setItem("theme", chosen);
    root.dataset.theme = localStorage.getItem("theme") ?? "";
  } catch {}
}

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  applyTheme(isDark ? "light" : "dark");
}

/** @param {ParentNode} page */
function showLocalTimes(page) {
  const times = page.querySelectorAll("time");
  // A page's first format loads the locale's data, which is slow.
  if (times.length === 0) return;
  const [clock, date] = [undefined, /** @type {const} */ ("medium")].map((dateStyle) => new Intl.DateTimeFormat([], { dateStyle, timeStyle: "medium", hourCycle: "h23" }));
  for (const time of times) {
    time.textContent = (time.hasAttribute("data-clock") ? clock : date).format(new Date(time.dateTime));
  }
}

/** @param {string} trouble Empty if there is none. */
function showConnection(trouble) {
  const word = trouble ? "Reconnecting" : "Live";
  part("link").className = trouble ? "lost" : "";
  if (part("link").textContent !== word) part("link").textContent = word;
  if (part("offline").textContent !== trouble) part("offline").textContent = trouble;
}

const UNREACHABLE = "The dashboard cannot be reached, so this page may be out of date. Runs go on; “tribunal dashboard” starts it again.";
let [isLoading, isStale, timer] = [false, false, 0];

/** One load at a time, and another after it if anything has happened meanwhile. */
async function refresh() {
  isStale = isLoading;
  if (isLoading) return;
  isLoading = true;
  const started = performance.now();
  const isReached = await load().catch(() => showConnection(UNREACHABLE));
  await new Promise((resolve) => setTimeout(resolve, Math.min(performance.now() - started, 2000)));
  isLoading = false;
  if (isStale) refresh();
  else plan(isReached ? Number(part("main").dataset.tick ?? 0) : 1);
}

async function load() {
  const response = await fetch(location.href);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const [main, needs] = [fresh.getElementById("main"), fresh.getElementById("needs")];
  // What the person has typed must outlast a passing fault.
  if (!response.ok || !main || !needs) return showConnection(`This page could not be brought up to date: ${main?.querySelector("p")?.textContent ?? response.statusText}`);
  showLocalTimes(main);
  update(main);
  morph(part("needs"), needs);
  document.title = fresh.title;
  showConnection("");
  listen();
  return true;
}

/** When each button last appeared or moved. @type {WeakMap<Element, number>} */
const movedAt = new WeakMap();

/** @param {Element} fresh */
function update(fresh) {
  const main = part("main");
  const places = () => new Map(Array.from(main.querySelectorAll("button"), (button) => [button, button.getBoundingClientRect().top]));
  const [before, drafts] = [places(), Array.from(main.querySelectorAll("textarea")).filter((box) => box.value.trim() && box.value !== box.defaultValue)];
  morph(main, fresh);
  for (const [button, top] of places()) if (before.get(button) !== top) movedAt.set(button, performance.now());
  drafts.filter((box) => !box.isConnected && !(box.form && sending.has(box.form))).forEach(keepUnsent);
}

/** Its form has gone, because the run has moved on. @param {HTMLTextAreaElement} box */
function keepUnsent(box) {
  part("unsent").hidden = false;
  part("unsent").append(Object.assign(document.createElement("p"), { className: "queued", textContent: box.value }));
}

/** An answered question makes way for the next, whose button must not take a click that was meant for the last. @param {MouseEvent} event */
function refuseStrayClick(event) {
  const button = event.target instanceof Element && event.target.closest(".choices button");
  if (!button || !event.detail || performance.now() - (movedAt.get(button) ?? -Infinity) > 700) return;
  event.preventDefault();
  say("That button had only just moved there. Click again if you mean it.");
}

/** For what changes with no event: durations, an agent's output, a process that dies. @param {number} seconds */
function plan(seconds) {
  clearTimeout(timer);
  if (seconds || document.hidden) timer = window.setTimeout(refresh, document.hidden ? 15_000 : seconds * 1000);
}

/** @type {EventSource | null} */
let stream = null;

/** A browser opens only six connections to one server, so a hidden page keeps none. */
function listen() {
  if (stream || document.hidden) return;
  stream = new EventSource(`/api/events?after=${part("main").dataset.seq}&token=${token}`);
  stream.addEventListener("open", () => showConnection(""));
  stream.addEventListener("message", ({ data }) => {
    const [event, run] = [JSON.parse(data), part("main").dataset.run];
    const changesTheCount = ["asked", "answered", "closed"].includes(event.type);
    if (changesTheCount || (run ? event.run === run : event.type !== "activity")) refresh();
  });
  stream.addEventListener("error", reconnect);
}

function reconnect() {
  stream?.close();
  stream = null;
  plan(0.3);
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button */
function fieldsOf(form, button) {
  /** @type {Record<string, unknown>} */
  const fields = Object.fromEntries(new FormData(form, button));
  for (const select of form.querySelectorAll("select")) if (!select.value) delete fields[select.name];
  for (const input of form.querySelectorAll("input")) {
    fields[input.name] = input.type === "checkbox" ? input.checked : input.value ? input.valueAsNumber : undefined;
  }
  return fields;
}

/** Not an attribute, which a refresh would take away. @type {WeakSet<HTMLFormElement>} */
const sending = new WeakSet();

/** @param {SubmitEvent} event */
async function send(event) {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (sending.has(form) || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const fault = /** @type {HTMLElement} */ (form.querySelector(".fault"));
  const target = /** @type {HTMLSelectElement | null} */ (form.querySelector("[data-target]"));
  sending.add(form);
  [form.ariaBusy, fault.textContent] = ["true", ""];
  try {
    const body = JSON.stringify(fieldsOf(form, event.submitter));
    const response = await fetch(target?.value ?? form.dataset.post ?? "", { method: "POST", headers: { "content-type": "application/json" }, body });
    const { error, run } = await response.json();
    if (error) {
      // A hint about flags or quoting is of no use in a form.
      fault.textContent = [error.message, /(^|\s)--\w|stdin|tribunal \w+ "/.test(error.hint ?? "") ? "" : error.hint].filter(Boolean).join("; ").replaceAll("`", "");
      say(fault.textContent);
      if (!form.isConnected) Array.from(form.querySelectorAll("textarea")).filter((box) => box.value).forEach(keepUnsent);
    } else if (form.hasAttribute("data-opens")) {
      // It takes no second click while the next page loads.
      return location.assign(`/runs/${run}?token=${token}`);
    } else {
      form.reset();
      say(form.dataset.done ?? "");
    }
  } catch {
    fault.textContent = "The dashboard did not answer. What you typed is still here.";
  }
  form.ariaBusy = "false";
  refresh();
  // The second click of a double click comes after a quick answer.
  setTimeout(() => sending.delete(form), fault.textContent ? 0 : 500);
}

/** @param {string} text */
function say(text) {
  part("toast").textContent = text;
  setTimeout(() => part("toast").textContent === text && part("toast").replaceChildren(), 2500 + 50 * text.length);
}

/** Ctrl-Enter sends a form that has only one button. @param {KeyboardEvent} event */
function sendByKey({ key, ctrlKey, metaKey, target }) {
  const buttons = target instanceof HTMLTextAreaElement ? target.form?.querySelectorAll("button") : undefined;
  if (key === "Enter" && (ctrlKey || metaKey) && buttons?.length === 1) buttons[0].click();
}

applyTheme();
// A page that Back brings back may have a form that is still sending.
window.addEventListener("pageshow", (event) => event.persisted && location.reload());
document.addEventListener("DOMContentLoaded", () => {
  part("theme").addEventListener("click", switchTheme);
  const tab = /** @type {HTMLElement | null} */ (document.querySelector(".tabs [aria-current]"));
  tab?.parentElement?.scrollTo({ left: tab.offsetLeft - 120 });
  if (!part("main").dataset.seq) return;
  showLocalTimes(document);
  document.addEventListener("submit", send);
  document.addEventListener("click", refuseStrayClick);
  document.addEventListener("keydown", sendByKey);
  document.addEventListener("visibilitychange", reconnect);
  listen();
  plan(Number(part("main").dataset.tick ?? 0));
});
