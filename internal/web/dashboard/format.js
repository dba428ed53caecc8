// Writes numbers and times for people.

export const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 2 }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;

/** @param {number} perSecond */
export const rate = (perSecond) => (perSecond > 0 && perSecond < 10 ? perSecond.toFixed(1) : whole(perSecond));

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });

/** @param {string} then @param {string} now */
export function ago(then, now) {
  const seconds = Math.max(Date.parse(now) - Date.parse(then), 0) / 1000;
  if (seconds < 60) return relative.format(-Math.floor(seconds), "second");
  if (seconds < 3600) return relative.format(-Math.floor(seconds / 60), "minute");
  if (seconds < 86400) return relative.format(-Math.floor(seconds / 3600), "hour");
  return relative.format(-Math.floor(seconds / 86400), "day");
}

const days = new Intl.DateTimeFormat("en", { timeZone: "UTC", month: "short", day: "numeric" });

// The server writes times in the counter's zone, and these keep its clock face.

/** @param {string} time */
export const day = (time) => days.format(new Date(time.slice(0, 10)));

/** @param {string} time */
export const hour = (time) => `${day(time)}, ${time.slice(11, 16)}`;
