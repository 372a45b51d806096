// Collects the user's decisions, and writes the one `recall.py confirm` command that records them.
"use strict";

const bar = document.getElementById("bar");
const [progress, next, shell, copy, command, advice] =
  ["progress", "next", "shell", "copy", "command", "advice"].map((id) => document.getElementById(id));
const doubts = [...document.querySelectorAll(".doubts fieldset[data-path]")];
const decisions = new Map(); // from a fieldset to its value, or to null for "not printed"
const invalid = new Set(); // fieldsets whose typed value was refused
const WINDOWS_COMMAND_LIMIT = 32000;
let current = null; // the doubt that was last in focus
let lit = null; // the box that is highlighted in a picture

// The command

const SHELLS = {
  posix: {
    // A backslash stays outside the quotes, where fish too takes it as sh does.
    quote: (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replace(/['\\]/g, "'\\$&'")}'`),
    start: (home) => (home ? `VISION_HOME=${home} ` : ""),
  },
  powershell: {
    // PowerShell ends a string at a curly quote too, and takes a bare figure for a number.
    quote: (word) => (/^(--)?[a-z][\w-]*$/i.test(word) ? word : `'${word.replace(/['‘’‚‛]/g, "$&$&")}'`),
    start: (home) => (home ? `$env:VISION_HOME = ${home}; & ` : "& "),
  },
};

// Windows PowerShell splits an argument at a double quote, and a terminal obeys control characters.
// A command that would hold either is percent-encoded.
const UNSAFE = /["\p{Cc}\p{Bidi_Control}\u2028\u2029]|\\$/gu;
const encode = (text) => text.replaceAll("%", "%25").replace(UNSAFE, encodeURIComponent).replace(/^-/, "%2D");

const isFigure = (box) => ["amount", "number"].includes(box.dataset.type);
const isAmbiguous = (value) => /^\D*[1-9]\d{0,2}[.,]\d{3}\D*$/.test(value);

function writeCommand() {
  const { quote, start } = SHELLS[shell.value];
  const { python, recall, home } = bar.dataset;
  const encoded = [...decisions].some(([{ dataset: { path } }, value]) =>
    path.startsWith("-") || path.match(UNSAFE) || value?.match(UNSAFE));
  const words = [python, recall, "confirm", ...(encoded ? ["--encoded"] : [])];
  const written = encoded ? encode : String;
  for (const [box, value] of decisions) {
    const answer = value === null ? "--absent" : written(value).replace(/^-/, "--value=-");
    words.push(box.closest("article").dataset.image, written(box.dataset.path), answer);
  }
  // A chosen 1.250 has a decimal point. Typed values never need a locale: see problemWith.
  if ([...decisions].some(([box, value]) => isFigure(box) && isAmbiguous(value))) words.push("--locale", "en-US");
  return start(home && quote(home)) + words.map(quote).join(" ");
}

// One bad value makes confirm refuse them all, so typed values are checked here first.
function problemWith(box, value) {
  if (isFigure(box)) {
    const digits = value.replace(/^[-−]?\p{Sc}? ?/u, "").replace(/ ?\p{Sc}$/u, "");
    if (!/^(\d+([.,]\d+)?|[1-9]\d{0,2}([ ,.'])\d{3}(\3\d{3})*((?!\3)[.,]\d+)?)$/.test(digits)) {
      return "Write a number, such as 1234.50.";
    }
    if (isAmbiguous(digits)) {
      return `Write ${digits.replace(/[.,]/, "")} for thousands, or ${digits.replace(",", ".")}0 for decimals.`;
    }
  } else if (box.dataset.type === "date") {
    const day = new Date(`${value}T00:00:00Z`);
    if (!/^(19|2[01])\d\d-/.test(value) || isNaN(day) || day.toISOString().slice(0, 10) !== value) {
      return "Write the date as year-month-day, such as 2025-03-14.";
    }
  } else if (box.dataset.type === "currency" && !/^[a-z]{3}$/i.test(value)) {
    return "Write its code, such as USD.";
  }
  return "";
}

// Decisions

const typedIn = (box) => box.querySelector("input[type=text]");

function readAnswer(box, complain) {
  const typed = typedIn(box).value.trim();
  const picked = box.querySelector("input:checked");
  const problem = typed && problemWith(box, typed);
  box.querySelector(".problem").textContent = complain ? problem : "";
  if (complain && problem) invalid.add(box);
  else invalid.delete(box);
  typedIn(box).setAttribute("aria-invalid", invalid.has(box));
  if (picked) decisions.set(box, "absent" in picked.dataset ? null : picked.value);
  else if (typed && !problem) decisions.set(box, typed);
  else decisions.delete(box);
  box.classList.toggle("decided", decisions.has(box));
  showCount(box.closest("article"));
}

function showCount(card) {
  if (!card.querySelector(".doubts")) return;
  const left = card.querySelectorAll(".doubts fieldset:not(.decided)").length;
  const line = document.getElementById(`${card.id}-line`);
  for (const badge of [card.querySelector("header .badge"), line.querySelector(".badge.review")]) {
    badge.textContent = left ? `${left} to review` : "decided";
    badge.classList.toggle("decided", !left);
  }
}

function showCommand() {
  const settled = doubts.filter((box) => decisions.has(box)).length;
  const changed = decisions.size - settled;
  progress.textContent = [
    doubts.length ? `${settled} of ${doubts.length} decided` : "Select a value to change it",
    changed && `${changed} changed`,
    invalid.size && `${invalid.size} not valid, and left out`,
  ].filter(Boolean).join(", ");
  next.hidden = settled === doubts.length;
  bar.classList.toggle("ready", decisions.size > 0);
  command.value = decisions.size ? writeCommand() : "";
  advice.textContent = shell.value === "powershell" && command.value.length > WINDOWS_COMMAND_LIMIT
    ? "This is too long for Windows. Undo some decisions, run the command, then write the report again."
    : "Nothing is recorded until you run this command.";
}

function update(box, complain = true) {
  readAnswer(box, complain);
  showCommand();
  const kept = [...decisions].map(([one, value]) =>
    [one.closest("article").id, one.dataset.path, value, Boolean(typedIn(one).value.trim())]);
  try {
    sessionStorage.setItem(bar.dataset.identity, JSON.stringify(kept));
  } catch {
    // Without storage, decisions last until the page is reloaded.
  }
}

function restore() {
  for (const input of document.querySelectorAll("fieldset input:checked")) input.checked = false;
  for (const [id, path, value, typed] of JSON.parse(sessionStorage.getItem(bar.dataset.identity)) ?? []) {
    const box = openField(document.getElementById(id), path);
    const radios = [...box.querySelectorAll("input[type=radio]")];
    if (typed) typedIn(box).value = value;
    else (value === null ? radios.pop() : radios.find((one) => one.value === value)).checked = true;
    readAnswer(box, true);
  }
}

// The fieldset of a field. For a settled one it is made on first use.
function openField(card, path) {
  const known = [...card.querySelectorAll("fieldset")].find((box) => box.dataset.path === path);
  if (known) return known;
  const value = [...card.querySelectorAll("[data-change]")].find((one) => one.dataset.change === path);
  const box = document.getElementById("editor").content.firstElementChild.cloneNode(true);
  Object.assign(box.dataset, { path, type: value.dataset.type });
  box.querySelector("legend").textContent = `Change ${path}`;
  box.querySelector("input[type=radio]").name = `${card.id} ${path}`;
  value.closest(".findings > *").after(box);
  return box;
}

function clear(box, except) {
  for (const input of box.querySelectorAll("input")) {
    if (input === except) continue;
    if (input.type === "text") input.value = "";
    else input.checked = false;
  }
}

// Moving about

function goToNext() {
  const from = doubts.indexOf(current) + 1;
  const box = [...doubts.slice(from), ...doubts.slice(0, from)].find((one) => !decisions.has(one));
  if (!box) return copy.focus();
  box.querySelector("input").focus({ preventScroll: true });
  box.scrollIntoView({ block: "center" });
}

function highlight(target, reveal) {
  lit?.classList.remove("lit");
  const row = target.closest("[data-mark]");
  const mark = row?.closest("article").querySelector(`.mark[data-mark="${row.dataset.mark}"]`);
  if (!mark) return;
  lit = mark;
  mark.classList.add("lit");
  if (reveal) {
    const pages = mark.closest(".pages");
    const [inner, outer] = [mark.getBoundingClientRect(), pages.getBoundingClientRect()];
    if (inner.top < outer.top || inner.bottom > outer.bottom) pages.scrollTop += inner.top - outer.top - outer.height / 3;
  }
}

async function copyCommand() {
  if (!decisions.size) return;
  try {
    await navigator.clipboard.writeText(command.value);
    advice.textContent = "Copied. Run it in a terminal, or give it to your agent.";
  } catch {
    command.focus();
    command.select();
    advice.textContent = "The browser kept the clipboard closed. The command is selected: copy it by hand.";
  }
}

document.addEventListener("input", ({ target }) => {
  const box = target.closest("fieldset");
  if (!box) return;
  clear(box, target);
  update(box, target.type !== "text");
});
document.addEventListener("change", ({ target }) => target.type === "text" && update(target.closest("fieldset")));
document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches(".undo")) {
    const box = target.closest("fieldset");
    clear(box);
    update(box);
    box.querySelector("input").focus();
  } else if (target.matches("[data-change]")) {
    typedIn(openField(target.closest("article"), target.dataset.change)).focus();
  } else if (target.matches(".start") && doubts.length) {
    event.preventDefault();
    current = null;
    goToNext();
  }
});
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "Enter" && target.matches("fieldset input")) {
    const box = target.closest("fieldset");
    if (target.type === "radio") target.click();
    update(box);
    if (!box.querySelector(".problem").textContent) goToNext();
  } else if (["Enter", " "].includes(key) && target.matches("[data-change]")) {
    target.click();
  } else if (["n", "c"].includes(key.toLowerCase()) && !target.matches("input[type=text], select")) {
    (key.toLowerCase() === "n" ? goToNext : copyCommand)();
  } else {
    return;
  }
  event.preventDefault();
});
document.addEventListener("focusin", ({ target }) => {
  current = target.closest(".doubts fieldset") ?? current;
  highlight(target, true);
});
document.addEventListener("pointerover", ({ target }) => highlight(target, false));
next.addEventListener("click", goToNext);
copy.addEventListener("click", copyCommand);
shell.addEventListener("change", showCommand);

for (const value of document.querySelectorAll("[data-change]")) {
  Object.assign(value, { tabIndex: 0, title: `Change ${value.dataset.change}` });
  value.setAttribute("role", "button");
}
shell.value = bar.dataset.shell;
document.documentElement.classList.add("live");
try {
  restore();
} catch {
  // As in update.
}
showCommand();
