// The upload's fields: the stream, how to read the file, and each column's role.

import { byId, element, fieldsOf, formById, inputById } from "../dom.js";

/**
 * How the fields that take several values are written and split.
 * @type {Record<string, [string, RegExp]>}
 */
const LISTS = { time: [" + ", /\s\+\s/], missing: [", ", /,\s+/] };
/** Each role is the query keys that name the column. */
const ROLES = {
  target: "Forecast it",
  "target counter": "Forecast a counter",
  control: "Use as a control",
  "": "Leave out",
};

export const roleFields = () => fieldsOf(byId("roles"));

/**
 * The name to send a stream's next file to: for one series of a long file, that is the file's prefix.
 * @param {Stream} stream
 */
export function destinationOf({ name, file_options: options }) {
  if (options && !options.stream) return "";
  return name.startsWith(`${options?.stream}/`) ? `${options?.stream}` : name;
}

/**
 * Set the fields as they were for the stream's last file, or clear them.
 * @param {Stream} [stream]
 */
export function recallOptions(stream) {
  const fields = fieldsOf(byId("upload-options"));
  for (const field of fields)
    field.value = [stream?.file_options?.[field.name] ?? ""].flat().join(LISTS[field.name]?.[0]);
  byId("recalled").hidden = fields.every(({ value }) => !value);
}

/** @param {Notes} notes */
export function offerRoles({ targets, counters, controls, ignored }) {
  /** @param {string} column @param {string} role */
  const choice = (column, role) => {
    const options = Object.entries(ROLES).map(([value, text]) => new Option(text, value, false, value === role));
    return element("label", { class: "inline" }, column, element("select", { "data-column": column }, options));
  };
  byId("roles").replaceChildren(
    ...targets.map((column) => choice(column, counters.includes(column) ? "target counter" : "target")),
    ...controls.map((column) => choice(column, "control")),
    ...ignored.map((column) => choice(column, "")),
  );
}

/** @param {boolean} withRoles false leaves the roles to the reader, or to a stream that exists */
export function uploadQuery(withRoles) {
  const query = new URLSearchParams();
  for (const [name, given] of new FormData(formById("upload-form"))) {
    const values = name in LISTS ? `${given}`.split(LISTS[name][1]) : [`${given}`];
    for (const value of values) query.append(name, value.trim());
  }
  for (const field of withRoles ? roleFields() : []) {
    for (const key of field.value.split(" ").filter(Boolean)) query.append(key, field.dataset.column ?? "");
  }
  return query;
}

export const chosenFile = () => inputById("file").files?.[0];
