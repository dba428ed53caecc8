// Talks to the server. The types follow openapi.json.

/**
 * @typedef {{kind: string, item: string, views: number, hits: number}} Count
 * @typedef {{counts: Count[], from?: string, as_of?: string}} Ranking
 * @typedef {{start: string, views: number, hits: number}} Step
 * @typedef {{by: string, timezone: string, history: Step[]}} History
 * @typedef {{records: number, views: number, repeats: number, bots: number, rejects: number}} Outcomes
 * @typedef {{partition: number, owner: string, stalled: boolean, checkpoint: number, lag: number}} Partition
 * @typedef {{partition: number, first_offset: number, records: number, reason: string, noted_at: string}} Reject
 * @typedef {{action: string, arguments: string, started_at: string, finished_at: string | null,
 *   done: number, total: number, outcome: string, running: boolean}} Action
 * @typedef {{topic: string, rules: {window: string, timezone: string}, revision: number, as_of: string,
 *   totals: Outcomes, lag: number, partitions: Partition[], recent_rejects: Reject[], pending_replay: number,
 *   actions: Action[], kinds: string[], kafka_error?: string}} Status
 */

const tokenKey = "viewcount token";
const patience = 30_000;

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;

/** @param {string} token */
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);

/** An answer other than 200. Any other error means that no answer came. */
export class Refusal extends Error {
  /** @param {number} status @param {{error: string, missing?: string}} body */
  constructor(status, body) {
    super(body.error);
    this.status = status;
    this.missing = body.missing;
  }
}

/**
 * @template T
 * @param {string} route @param {Record<string, string>} params @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export async function get(route, params, signal) {
  const response = await fetch(`v1/${route}?${new URLSearchParams(params)}`, {
    headers: hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}` } : {},
    signal: AbortSignal.any([signal, AbortSignal.timeout(route === "status" ? patience / 4 : patience)]),
  });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body);
  return body;
}

/** Repeats one piece of work while the tab can be seen. */
export class Poller {
  #current = new AbortController();

  /**
   * Replaces the work that was being repeated.
   * @param {(signal: AbortSignal) => Promise<void>} work @param {(error: unknown) => void} failed @param {number} pause
   */
  async start(work, failed, pause = 1000) {
    this.stop();
    const { signal } = this.#current;
    while (!signal.aborted) {
      await work(signal).catch((error) => signal.aborted || failed(error));
      do await new Promise((resolve) => setTimeout(resolve, pause));
      while (document.hidden && !signal.aborted);
    }
  }

  stop() {
    this.#current.abort();
    this.#current = new AbortController();
  }
}
