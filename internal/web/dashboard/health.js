// Says whether counts are live, and if not, which server is down.

import { Refusal } from "./api.js";
import { element, setRows, setTexts } from "./dom.js";
import { counted } from "./format.js";

/** @import {Status} from "./api.js" */
/** @typedef {[title: string, advice: string]} Notice */

/** @param {Status} status */
export function showHealth({ partitions, kafka_error }) {
  const stalled = partitions.filter((partition) => partition.stalled).length;
  const advice = "Check that viewcount run is up; its log says if it is waiting for Kafka, Redis or Postgres.";
  /** @type {Notice[]} */
  const notices = [];
  if (kafka_error)
    notices.push([
      "Kafka is not answering.",
      `New events cannot be posted, and the lag may be larger (${kafka_error}).`,
    ]);
  if (stalled === partitions.length) notices.push(["No worker is counting.", advice]);
  else if (stalled > 0)
    notices.push([`No worker is counting ${stalled} of ${counted(partitions.length, "partition")}.`, advice]);
  showNotices(notices.length > 0 ? "Degraded" : "Live", notices, false);
}

/** @param {unknown} error why the status could not be read */
export function showOutage(error) {
  const retry = "The page keeps trying, and any numbers below are the last that it saw.";
  if (!(error instanceof Refusal)) showNotices("Offline", [["The viewcount server is not answering.", retry]], true);
  else if (error.missing === "postgres") showNotices("Offline", [["Postgres is not answering.", retry]], true);
  else if (error.missing === "counter")
    showNotices(
      "Waiting",
      [
        [
          "There is no counter yet.",
          "Start a worker with viewcount run, or check this server's --schema and --postgres.",
        ],
      ],
      true,
    );
  else showNotices("Offline", [["The server refused.", error.message]], true);
}

export const showLocked = () => showNotices("Locked", [], false);

/** @param {string} state @param {Notice[]} notices @param {boolean} stale */
function showNotices(state, notices, stale) {
  setTexts({ "#health": state });
  element("#health").classList.toggle("live", state === "Live");
  element("#health").classList.toggle("down", notices.length > 0);
  document.body.classList.toggle("stale", stale);
  setRows(
    "#notices",
    "#notice-row",
    notices,
    ([title]) => title,
    (row, [title, advice]) => setTexts({ strong: title, span: advice }, row),
  );
}
