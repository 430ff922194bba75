// Requests to the service. Paths are relative, so the page also works under a proxy's prefix.

/** @typedef {Record<string, string | number | boolean | null | undefined> | URLSearchParams} Query */

const KEY = "cldssm-api-key";
const READ_TIMEOUT_MILLISECONDS = 30_000;

export class ApiError extends Error {
  /** @param {string} message @param {number} status 0 if no answer came */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Whether the server is there, and has turned down only this request. */
  get isRefusal() {
    return this.status > 401 && this.status <= 500;
  }
}

/**
 * For `catch`: a failed request becomes a value, and a fault of the page stays an exception.
 * @param {unknown} error
 */
export function failure(error) {
  if (error instanceof ApiError) return error;
  throw error;
}

/**
 * Like `failure`, but an outage or a missing key stays an exception too.
 * @param {unknown} error
 */
export function refusal(error) {
  if (error instanceof ApiError && error.isRefusal) return error;
  throw error;
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (/** @type {string} */ key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

export const streamPath = (/** @type {string} */ name) => `streams/${encodeURIComponent(name)}`;

/**
 * The query without the keys that have no value.
 * @param {Query} query
 */
export function parameters(query) {
  const pairs = query instanceof URLSearchParams ? [...query] : Object.entries(query);
  return new URLSearchParams(
    pairs.flatMap(([key, value]) => (value == null || value === "" ? [] : [[key, `${value}`]])),
  );
}

/**
 * Resolves to the answer's JSON. `file` is sent for the table reader, whatever its format.
 * @param {string} method @param {string} path @param {Query} query @param {File} [file]
 * @returns {Promise<any>}
 */
export async function request(method, path, query = {}, file = undefined) {
  const headers = new Headers();
  if (hasKey()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(KEY)}`);
  if (file) headers.set("Content-Type", "text/csv");
  const signal = method === "GET" ? AbortSignal.timeout(READ_TIMEOUT_MILLISECONDS) : undefined;
  let reply, answer;
  try {
    reply = await fetch(`${path}?${parameters(query)}`, { method, headers, signal, body: file });
    const text = await reply.text();
    answer = text && reply.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : {};
  } catch {
    const cause = file ? ", or the file has changed since it was chosen" : "";
    throw new ApiError(`the server does not answer${cause}`, 0);
  }
  if (!reply.ok) throw new ApiError(answer.detail ?? `the server answered ${reply.status}`, reply.status);
  return answer;
}

/** @param {string} path @param {Query} [query] */
export const get = (path, query) => request("GET", path, query);
