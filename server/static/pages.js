"use strict";

const main = document.querySelector("main");

// Some browsers keep a page for Back in spite of `no-store`, and the user may have signed out since.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  document.body.hidden = true;
  location.reload();
});

// The clipboard is there only on localhost and over HTTPS.
document.body.classList.toggle("can-copy", Boolean(navigator.clipboard));

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const holder = target.dataset.from ? document.getElementById(target.dataset.from) : target.closest("figure");
  const text = target.dataset.text ?? [...holder.querySelectorAll("pre")].map((pre) => pre.textContent).join("");
  target.dataset.label ??= target.textContent;
  target.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Not allowed");
  setTimeout(() => (target.textContent = target.dataset.label), 1500);
});

// The second half of a double click would send the form again.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.matches("form button")) event.preventDefault();
});

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

// How a package is imported depends on its name, in ways that only the server knows.
document.querySelector("form[action='/download'] [name=name]")?.addEventListener("input", ({ target }) => {
  const name = target.value;
  setTimeout(async () => {
    if (target.value !== name) return;
    const fresh = await parse(await fetch(`/download?${new URLSearchParams(new FormData(target.form))}`));
    if (target.value === name) patch(document.getElementById("imports"), fresh.getElementById("imports"));
  }, 200);
});

// The selection lasts as long as the tab. What is not listed on this page stays in the form, unseen.
const picking = document.querySelector(".picking");
if (picking) {
  const inputs = () => [...picking.querySelectorAll("[name=ref]")];
  const remember = () => {
    const refs = new FormData(picking).getAll("ref");
    sessionStorage.setItem("picked", JSON.stringify(refs));
    document.getElementById("picked").textContent = `${refs.length} selected`;
  };
  for (const value of JSON.parse(sessionStorage.getItem("picked") ?? "[]")) {
    const absent = Object.assign(document.createElement("input"), { type: "checkbox", name: "ref", value, hidden: true });
    (inputs().find((input) => input.value === value) ?? picking.appendChild(absent)).checked = true;
  }
  remember();
  picking.addEventListener("change", remember);
  picking.addEventListener("reset", () => setTimeout(remember));
}

const prefilled = document.querySelector("textarea[autofocus]");
prefilled?.setSelectionRange(prefilled.value.length, prefilled.value.length);

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.select();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form?.requestSubmit();
  }
});

const picture = document.querySelector(".picture");
if (picture) {
  const box = picture.querySelector("[aria-current]").getBoundingClientRect();
  picture.scrollLeft = box.x + box.width / 2 - picture.getBoundingClientRect().x - picture.clientWidth / 2;
}

// Only what differs is touched, so scrolling, selection, focus and open details stay as they are.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  let next = old.firstChild;
  const dropUntil = (node) => {
    while (next !== node) {
      next = next.nextSibling;
      (next ? next.previousSibling : old.lastChild).remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    let twin = next;
    while (child.id && twin && twin.id !== child.id) twin = twin.nextSibling;
    if (twin?.nodeName === child.nodeName && twin.id === child.id) {
      dropUntil(twin);
      patch(twin, child);
      next = twin.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  dropUntil(null);
}

// The server gives each clock's reading, since its time of day may not be the browser's.
let shownAt = performance.now();
setInterval(() => {
  for (const clock of main.querySelectorAll(".clock")) {
    const seconds = Number(clock.dataset.seconds) + Math.floor((performance.now() - shownAt) / 1000);
    clock.firstChild.nodeValue = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }
}, 500);

function show(fresh) {
  patch(main, fresh.querySelector("main"));
  shownAt = performance.now();
  if (fresh.title !== document.title) {
    document.title = document.getElementById("news").textContent = fresh.title;
  }
}

// A browser allows six connections to a host, so a stream for each open tab would soon block the site.
async function follow() {
  while (main.dataset.stamp) {
    await new Promise((resolve) => setTimeout(resolve, document.hidden ? 5000 : 700));
    const address = new URL(location);
    address.searchParams.set("seen", main.dataset.stamp);
    let answered = false;
    try {
      const response = await fetch(address);
      if (response.redirected) return location.reload(); // The sign-in has expired.
      if (response.status === 200) show(await parse(response));
      answered = response.ok;
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
    document.getElementById("offline").hidden = answered;
  }
}

follow();
