"use strict";

const main = document.querySelector("main");

// The clipboard is there only on localhost and over HTTPS.
document.body.classList.toggle("can-copy", Boolean(navigator.clipboard));

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const text = target.closest("figure").querySelector("pre").textContent;
  target.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Not allowed");
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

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

function show(fresh) {
  const next = fresh.querySelector("main");
  for (const details of main.querySelectorAll("details[id]")) {
    fresh.getElementById(details.id)?.toggleAttribute("open", details.open);
  }
  const focused = document.activeElement.closest("[id]")?.id;
  main.dataset.stamp = next.dataset.stamp;
  main.replaceChildren(...next.childNodes);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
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
      if (response.status === 200) show(new DOMParser().parseFromString(await response.text(), "text/html"));
      answered = response.ok;
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
    document.getElementById("offline").hidden = answered;
  }
}

follow();
