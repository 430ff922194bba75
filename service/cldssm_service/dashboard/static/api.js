// Requests to the service. Paths are relative, so the page also works under a proxy's prefix.

const KEY = "cldssm-api-key";
const READ_TIMEOUT_MILLISECONDS = 30_000;

/** `status` is 0 if no answer came. */
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

export const streamPath = (name) => `streams/${encodeURIComponent(name)}`;

/** Resolves to the answer's JSON, or to a Blob for CSV. `file` is sent for the table reader, whatever its format. */
export async function request(method, path, query = {}, file = undefined) {
  const headers = {};
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  if (file) headers["Content-Type"] = "text/csv";
  const signal = method === "GET" ? AbortSignal.timeout(READ_TIMEOUT_MILLISECONDS) : undefined;
  let reply, answer;
  try {
    reply = await fetch(`${path}?${new URLSearchParams(query)}`, { method, headers, signal, body: file });
    answer = await (reply.headers.get("Content-Type")?.includes("json") ? reply.json() : reply.blob());
  } catch {
    const cause = file ? ", or the file has changed since it was chosen" : "";
    throw new ApiError(`the server does not answer${cause}`, 0);
  }
  if (!reply.ok) throw new ApiError(answer.detail ?? `the server answered ${reply.status}`, reply.status);
  return answer;
}

export const get = (path, query) => request("GET", path, query);
