// Polls the status, and shows the page that the address names, or asks for the token.

import { get, hasToken, Poller, Refusal, setToken } from "./api.js";
import { element, find, show } from "./dom.js";
import { showHealth, showLocked, showOutage } from "./health.js";
import { closeItem, openItem } from "./item.js";
import { showPipeline } from "./pipeline.js";
import { closeRanking, openRanking, showKinds } from "./ranking.js";

/** @import {Status} from "./api.js" */

const poller = new Poller();
const token = find("#token", HTMLInputElement);
let admitted = false;

function route() {
  const place = new URLSearchParams(location.hash.slice(1));
  const item = place.get("item");
  closeRanking();
  closeItem();
  show("#overview", admitted && !item);
  show("#item", admitted && Boolean(item));
  if (!admitted) return;
  document.title = item ? `${item} · viewcount` : "viewcount";
  if (item) openItem(place.get("kind") || "page", item);
  else openRanking(place);
  element(item ? "#item h1" : "#overview h1").focus();
}

/** @param {AbortSignal} signal */
async function refresh(signal) {
  /** @type {Status} */
  const status = await get("status", {}, signal);
  if (!admitted) {
    admitted = true;
    route();
  }
  showHealth(status);
  showKinds(status.kinds);
  showPipeline(status);
}

/** @param {unknown} error */
function fail(error) {
  if (!(error instanceof Refusal && error.status === 401)) return showOutage(error);
  poller.stop();
  admitted = false;
  route();
  showLocked();
  show("#sign-in", true);
  show("#wrong-token", hasToken());
  token.focus();
}

element("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(token.value.trim());
  token.value = "";
  show("#sign-in", false);
  poller.start(refresh, fail);
});
addEventListener("hashchange", route);
poller.start(refresh, fail);
