// Keys, and updates in place. Every page works without this.
"use strict";

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]";
const TICK = "input[form=ticked]";
const FIRST_LOOK = 1000; // ms; nobody has read a page sooner, so it cannot be confirmed sooner

let posts = Promise.resolve(); // in order, so that quick keys cannot overtake each other
let version = 0; // an answer that was asked for before the latest post is stale
let shown = location.pathname;
let finishing = false;

document.documentElement.classList.add("js");

// Talking to the server

function load(method, url, body, onProgress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest(); // fetch() cannot report an upload's progress
    request.open(method, url);
    request.responseType = "document";
    request.setRequestHeader(method === "GET" ? "X-Refresh" : "X-Script", "1");
    if (onProgress) request.upload.onprogress = onProgress;
    request.onloadend = () => resolve(request);
    request.send(body);
  });
}

// Puts `fresh` in the place of `old`, and keeps the focus and the ticks where they were.
function swap(old, fresh) {
  const active = document.activeElement;
  const place = $$(FOCUSABLE, old).indexOf(active);
  const row = active.closest(".row[id]");
  const scrolled = $$(".scroll", old).map((box) => box.scrollLeft);
  const ticks = ticked();
  for (const details of $$("details[id]", old)) {
    $(`#${details.id}`, fresh)?.toggleAttribute("open", details.open);
  }
  if (old.isEqualNode(fresh)) return;
  old.replaceWith(fresh);
  $$(".scroll", fresh).forEach((box, n) => (box.scrollLeft = scrolled[n] ?? 0));
  tick(ticks);
  if (place < 0) return;
  const target = (row && $(`#${row.id}`)) || $$(FOCUSABLE, fresh)[place] || $("#main");
  target.focus({ preventScroll: true });
}

function complain(form, sentence, name) {
  const note = document.createElement("p");
  note.textContent = sentence;
  if (!form.isConnected || !form.matches(".form")) {
    note.className = "toast bad";
    return $("#news").replaceChildren(note);
  }
  Object.assign(note, { className: "problem", id: "error", role: "alert" });
  const field = $$("label [name]", form).find((it) => it.name === name);
  if (field) {
    field.closest("label").after(note);
    field.closest("details")?.toggleAttribute("open", true);
    field.setAttribute("aria-invalid", "true");
    field.setAttribute("aria-describedby", "error");
    field.focus();
  } else form.append(note);
  note.scrollIntoView({ block: "nearest" });
}

async function post(form, action, body) {
  const bar = $("progress", form);
  if (bar) bar.parentElement.hidden = false;
  $(".problem#error")?.remove();
  $("[aria-invalid]")?.removeAttribute("aria-invalid");
  version++;
  const request = await load("POST", action, body, bar && ((e) => (bar.value = e.loaded / e.total)));
  version++;
  form.removeAttribute("aria-busy");
  if (bar) bar.parentElement.hidden = true;
  $("#news").replaceChildren();
  const page = request.response;
  if (request.status !== 200) {
    const said = page && $("#error", page);
    const sentence = said?.textContent ?? "popfilter does not answer; check that it is running.";
    return complain(form, sentence, said?.dataset.field);
  }
  const url = new URL(request.responseURL);
  const moved = url.pathname !== shown;
  shown = url.pathname;
  if (moved) history.pushState(null, "", url);
  else history.replaceState(history.state, "", url);
  document.title = page.title;
  if (moved || form.matches("#ticked")) tick([]);
  swap($("#page"), $("#page", page));
  $("#news").replaceChildren(...$("#news", page).children);
  if (moved || form.matches(".finish")) {
    $("#main").focus();
    scrollTo(0, 0);
  }
  const next = form.matches(".finish") && $(".finish button");
  if (next) {
    next.disabled = true;
    setTimeout(() => (next.disabled = false), FIRST_LOOK);
  }
}

addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if ((submitter?.getAttribute("formmethod") ?? form.method) !== "post") return;
  if ("native" in form.dataset) return;
  event.preventDefault();
  const finish = form.matches(".finish");
  if (finish ? finishing : form.matches("[aria-busy]:not(.row .choices, #undo)")) return;
  finishing ||= finish;
  form.setAttribute("aria-busy", "true");
  const action = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const data = new FormData(form, submitter);
  const body = form.enctype === "multipart/form-data" ? data : new URLSearchParams(data);
  posts = posts
    .then(() => post(form, action, body))
    .catch(reportError)
    .then(() => (finishing &&= !finish));
});

// Parts marked data-live follow the server. Those marked data-follows catch up when one ends.
async function refresh() {
  const began = version;
  if (!document.hidden && $("[data-live]") && !$("[aria-busy]") && getSelection().isCollapsed) {
    const { status, response: page } = await load("GET", location.href);
    if (status === 200 && began === version) {
      const ended = $$("[data-live]").some((part) => !$(`#${part.id}[data-live]`, page));
      for (const part of $$(ended ? "[data-live], [data-follows]" : "#banners, [data-live]")) {
        const fresh = $(`#${part.id}`, page);
        if (fresh && part.isConnected) swap(part, fresh);
      }
    }
  }
  setTimeout(refresh, $("[data-live] progress, #state[data-live]") ? 700 : 3000);
}
setTimeout(refresh, 700);

// A form marked data-preview keeps the part of that ID in step with what is typed.
let previewing;
addEventListener("input", ({ target: { form } }) => {
  if (!form?.dataset.preview) return;
  clearTimeout(previewing);
  const mine = (previewing = setTimeout(async () => {
    const query = new URLSearchParams(new FormData(form));
    const { response: page } = await load("GET", `${form.dataset.previewUrl}?${query}`);
    const [old, fresh] = [document, page].map((it) => it?.getElementById(form.dataset.preview));
    if (mine === previewing && old && fresh) swap(old, fresh);
  }, 200));
});

// Ticks, and coming Back. Both go by a row's identity, since new mail moves the rows.

const ticked = () => $$(`${TICK}:checked`).map((box) => box.value);
const remember = (more) => history.replaceState({ ...history.state, ...more }, "");
let lastTick;

function tick(values) {
  for (const box of $$(TICK)) box.checked = values.includes(box.value);
  const count = ticked().length;
  for (const it of $$("[data-count]")) it.textContent = count;
  for (const it of $$("[data-all]")) it.checked = count === $$(TICK).length;
  if ($(TICK)) remember({ ticks: ticked() });
}

function onTick(box, wholeRange) {
  const boxes = $$(TICK);
  const ends = [box.value, lastTick].map((value) => boxes.findIndex((it) => it.value === value));
  const range = wholeRange && ends[1] >= 0 ? boxes.slice(Math.min(...ends), Math.max(...ends) + 1) : [];
  for (const it of box.matches(TICK) ? range : boxes) it.checked = box.checked;
  lastTick = box.value;
  tick(ticked());
}

addEventListener("pageshow", ({ persisted }) => {
  if (persisted) return location.reload();
  tick(history.state?.ticks ?? []);
  const row = document.getElementById(history.state?.row);
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "center" });
});

addEventListener("popstate", () => location.pathname === shown || location.reload());

addEventListener("change", ({ target }) => {
  const { maxBytes, maxFiles, tooMuch } = target.dataset;
  if (!tooMuch) return;
  const bytes = [...target.files].reduce((sum, file) => sum + file.size, 0);
  target.setCustomValidity(bytes > maxBytes || target.files.length > maxFiles ? tooMuch : "");
  target.reportValidity();
});

addEventListener("click", (event) => {
  const { target } = event;
  // The second half of a double click would land on the page that the first half brought.
  if (event.detail > 1 && target.closest("button")) event.preventDefault();
  for (const menu of $$(".more[open]")) menu.open = menu.contains(target);
  if (target.matches(`${TICK}, [data-all]`)) onTick(target, event.shiftKey);
  if (target.closest(".row[id] a[href]")) {
    const again = target.closest("[data-again]")?.dataset.again;
    history.replaceState({ ...history.state, row: target.closest(".row").id }, "", again);
  }
  if (target.matches(".toast .close")) {
    event.preventDefault();
    $("#news").replaceChildren();
  }
});

// Keys

addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox]), select, textarea");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const rows = $$(".row[id]");
  const row = event.target.closest(".row[id]");
  const move = (by) => (rows[rows.indexOf(row) + by] ?? row ?? rows[0])?.focus();
  const keyed = (root) => $$("[data-key]", root).filter((it) => it.dataset.key === event.key);
  const own = (ticked().length && keyed($(".bulk"))[0]) || (row && keyed(row)[0]);
  const general = keyed(document).find((it) => !it.closest(".row, .bulk"));
  if (event.key === "j" || event.key === "k") move(event.key === "j" ? 1 : -1);
  else if (event.key === "Enter" && event.target === row) $("a", row).click();
  else if (event.key === "Escape") $$(".more[open]").forEach((menu) => (menu.open = false));
  else if (event.repeat) return; // a key that is held down must not file a whole page
  else if (own) {
    own.click();
    if (own.matches(".row .choice")) move(1);
  } else if (general) general[event.key === "/" ? "focus" : "click"]();
  else if (rows.some((it) => keyed(it).length)) move(0);
  else return;
  event.preventDefault();
});
