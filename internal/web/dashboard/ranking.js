// The overview's list: the most viewed items, or those found by a search.

import { get, Poller } from "./api.js";
import { element, find, setRows, setTexts, show } from "./dom.js";
import { hour, whole } from "./format.js";

/** @import {Count, Ranking} from "./api.js" */

const shortList = 15;
const longList = 100;
const typingPause = 250;
const searchPause = 15_000; // a search reads every item, so it is not repeated each second

const search = find("#search", HTMLInputElement);
const kinds = find("#kind", HTMLSelectElement);
const periods = find("#periods", HTMLFieldSetElement);
const poller = new Poller();
const asked = { kind: "", since: "24h", q: "" };
let limit = shortList;
let typing = 0;

/** @param {URLSearchParams} place the address's fragment */
export function openRanking(place) {
  const radios = [...periods.querySelectorAll("input")];
  asked.since = radios.find(({ value }) => value === place.get("since"))?.value ?? "24h";
  asked.kind = place.get("kind") ?? "";
  asked.q = search.value = place.get("q") ?? "";
  for (const radio of radios) radio.checked = radio.value === asked.since;
  follow();
}

export function closeRanking() {
  clearTimeout(typing);
  poller.stop();
}

/** @param {string[]} known */
export function showKinds(known) {
  setRows("#kind", "#kind-row", [...new Set(["", ...known, asked.kind])], String, (option, kind) => {
    option.setAttribute("value", kind);
    option.setAttribute("label", kind || "All kinds");
  });
  if (kinds.value !== asked.kind) kinds.value = asked.kind;
}

/** @param {Partial<typeof asked>} change */
function ask(change) {
  Object.assign(asked, change);
  history.replaceState(null, "", `#${new URLSearchParams(Object.entries(asked).filter(([, value]) => value))}`);
  follow();
}

function follow() {
  const { kind, since, q } = asked;
  periods.disabled = q !== "";
  find("#back", HTMLAnchorElement).href = location.hash || "#";
  setTexts({ "#list-title": q ? "Search" : "Most viewed" });
  poller.start(
    async (signal) => showCounts(await get(q ? "search" : "top", { kind, since, q, limit: String(limit) }, signal)),
    () => setTexts({ "#ranking-note": "This list could not be refreshed." }),
    q ? searchPause : undefined,
  );
}

/** @param {Ranking} ranking */
function showCounts({ counts, from }) {
  const most = Math.max(1, ...counts.map((count) => count.views));
  /** @param {Count} count */
  const address = ({ kind, item }) => `#${new URLSearchParams({ kind, item })}`;
  setRows("#ranking", "#ranking-row", counts, address, (row, count) => {
    setTexts({ ".name": count.item, ".tag": count.kind, ".number": whole(count.views) }, row);
    show(".tag", asked.kind === "" && kinds.length > 2, row);
    const link = find("a", HTMLAnchorElement, row);
    link.href = address(count);
    link.title = count.item;
    link.style.setProperty("--share", `${(100 * count.views) / most}%`);
  });
  setTexts({
    "#ranking-empty": asked.q ? "No item has that in its name." : "No views in this period.",
    "#ranking-note": from ? `Views since ${hour(from)}` : "Views of all time",
    "#more": limit === shortList ? "Show more" : "Show fewer",
  });
  show("#ranking-empty", counts.length === 0);
  show("#more", counts.length >= shortList);
}

periods.addEventListener("change", () => ask({ since: find(":checked", HTMLInputElement, periods).value }));
kinds.addEventListener("change", () => ask({ kind: kinds.value }));
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => ask({ q: search.value.trim() }), typingPause);
});
element("#more").addEventListener("click", () => {
  limit = limit === shortList ? longList : shortList;
  follow();
});
