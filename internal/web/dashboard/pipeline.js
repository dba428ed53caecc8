// The overview's totals, partitions, rejects and actions.

import { hasToken } from "./api.js";
import { element, find, setRows, setTexts, show } from "./dom.js";
import { ago, counted, percent, whole } from "./format.js";
import { showRates } from "./rates.js";

/** @import {Action, Status} from "./api.js" */

const shownRejects = 4;

/** @param {Status} status */
export function showPipeline(status) {
  const { views, repeats, records } = status.totals;
  setTexts({
    "#counter": `topic ${status.topic} · window ${status.rules.window} · ${status.rules.timezone}`,
    "#total-views": whole(views),
    "#total-views-note": `from ${counted(records, "event")}`,
    "#total-repeats": whole(repeats),
    "#total-repeats-note": `${percent(repeats / Math.max(views + repeats, 1))} of hits`,
    "#lag": whole(status.lag),
  });
  showWelcome(views === 0 && status.kinds.length === 0);
  showRates(status);
  showPartitions(status);
  showRejects(status);
  showActions(status);
}

/** @param {boolean} empty */
function showWelcome(empty) {
  const header = hasToken() ? ' -H "Authorization: Bearer $VIEWCOUNT_TOKEN"' : "";
  setTexts({
    "#first-post": `curl ${new URL("v1/views", location.href)}${header} -d '{"item":"/hello","viewer":"me"}'`,
  });
  show("#welcome", empty);
}

/** @param {Status} status */
function showPartitions({ partitions }) {
  const workers = new Set(partitions.filter((p) => !p.stalled).map((p) => p.owner));
  setTexts({ "#workers": counted(workers.size, "worker") });
  setRows(
    "#partitions",
    "#partition-row",
    partitions,
    (p) => String(p.partition),
    (row, p) => {
      const owner = p.owner && p.stalled ? `stalled: ${p.owner}` : p.owner || "no owner";
      setTexts(
        { ".id": String(p.partition), ".owner": owner, ".checkpoint": whole(p.checkpoint), ".lag": whole(p.lag) },
        row,
      );
      element(".owner", row).classList.toggle("bad", p.stalled);
    },
  );
}

/** @param {Status} status */
function showRejects({ recent_rejects, totals, as_of }) {
  const rejects = recent_rejects.slice(0, shownRejects);
  setTexts({ "#rejects-note": `${whole(totals.rejects)} in all` });
  show("#rejects-empty", rejects.length === 0);
  setRows(
    "#rejects",
    "#reject-row",
    rejects,
    (r) => `${r.partition} ${r.first_offset} ${r.noted_at}`,
    (row, r) => {
      const detail = `${counted(r.records, "record")} at partition ${r.partition}, offset ${r.first_offset}`;
      setTexts({ ".what": r.reason, ".when": ago(r.noted_at, as_of), ".detail": detail }, row);
    },
  );
}

/** @param {Status} status */
function showActions({ actions, pending_replay, as_of }) {
  show("#actions-card", actions.length > 0 || pending_replay > 0);
  setTexts({ "#pending-replay": pending_replay ? `${counted(pending_replay, "offset")} left to read again.` : "" });
  setRows(
    "#actions",
    "#action-row",
    actions,
    (a) => `${a.started_at} ${a.action}`,
    (row, a) => {
      setTexts(
        { ".what": `${a.action} ${a.arguments}`, ".when": ago(a.started_at, as_of), ".detail": describe(a) },
        row,
      );
      const progress = find("progress", HTMLProgressElement, row);
      progress.hidden = !a.running;
      if (a.total > 0) progress.value = a.done / a.total;
    },
  );
}

/** @param {Action} action */
function describe({ finished_at, outcome, running, done, total }) {
  if (finished_at) return outcome || "Finished";
  const state = running ? "Running" : "Interrupted";
  return total > 0 ? `${state}: ${percent(done / total)}, ${whole(done)} of ${whole(total)}` : state;
}
