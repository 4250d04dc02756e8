// What every page of the console shares. Each page also works without it.

// A form is sent once, however often its button is pressed. Stopping the page's load, or going Back, frees it.
let sending = null;
addEventListener("submit", (event) => {
  if ((event.submitter?.formMethod || event.target.method) !== "post") return;
  if (sending) return event.preventDefault();
  sending = event.target;
  sending.ariaBusy = "true";
});
function free() {
  sending?.removeAttribute("aria-busy");
  sending = null;
}
addEventListener("pageshow", free);
window.navigation?.addEventListener("navigateerror", free);

// Replacing this page's entry in the history makes Back fetch the page, where it would offer to send a form again.
// What was typed is kept for the entry until the tab closes or someone signs out. Keys and files are not.
const entry = history.state?.entry ?? `typed-${Date.now()}-${Math.random()}`;
history.replaceState({ entry }, "");
const fields = [...document.querySelectorAll("main :is(input, select, textarea):not([type=hidden], [type=file], [name=key])")];
const layout = fields.map((field) => field.name).join();
const isTicked = (field) => ["checkbox", "radio"].includes(field.type);
const valueOf = (field) => (isTicked(field) ? field.checked : field.value);
if (document.querySelector("form[action=sign-in]")) sessionStorage.clear();
const typed = JSON.parse(sessionStorage.getItem(entry));
if (typed?.layout === layout) {
  fields.forEach((field, at) => {
    if (valueOf(field) === typed.values[at]) return;
    field[isTicked(field) ? "checked" : "value"] = typed.values[at];
    field.closest("details")?.setAttribute("open", "");
  });
}
addEventListener("pagehide", () => {
  if (fields.length) sessionStorage.setItem(entry, JSON.stringify({ layout, values: fields.map(valueOf) }));
});

// A link inside data-fills puts its query into that form and sends it, so that the rest of the form is not lost.
addEventListener("click", (event) => {
  const link = event.target.closest("[data-fills] a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const form = document.getElementById(link.closest("[data-fills]").dataset.fills);
  for (const [name, value] of new URL(link.getAttribute("href"), document.baseURI).searchParams) {
    form.elements[name].value = value;
  }
  form.submit();
});

// While the element #live has a data-next address, replace it with the one on that page.
// When the work is over, load the whole page again, since more of it will have changed.
async function refresh() {
  const live = document.getElementById("live");
  const html = await fetch(live.dataset.next, { signal: AbortSignal.timeout(5000) })
    .then((answer) => (answer.status < 500 && answer.status !== 429 ? answer.text() : null))
    .catch(() => null);
  document.getElementById("unanswered").hidden = html !== null;
  if (html !== null) {
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("live");
    if (!fresh?.dataset.next) return location.reload();
    // Replacing a link would take the keyboard's focus from it.
    if (!live.contains(document.activeElement)) live.replaceWith(fresh);
  }
  setTimeout(refresh, 700);
}
if (document.getElementById("live")?.dataset.next) setTimeout(refresh, 200);
