// Requests to the server. The token is kept in local storage, which no other port or site can read.

/** Keep the token in a link, or a bare one, if it opens the page. An old link must not displace a token that does. */
export async function keepToken(text) {
  const token = text.trim().split("token=").pop();
  if (!/^[\w.~+/=-]+$/.test(token) || !(await request("/new", { headers: { Authorization: `Bearer ${token}` } })).ok) {
    throw new Error("That link does not open this page. Each run of `recall serve` prints a new one.");
  }
  localStorage.token = token;
}

export async function request(url, { headers, ...options } = {}) {
  try {
    return await fetch(url, { ...options, headers: { Authorization: `Bearer ${localStorage.token}`, ...headers } });
  } catch {
    throw new Error("Recall does not answer. Is `recall serve` still running?");
  }
}

/** Call the API, and return its result or throw its message. */
export async function call({ method, url, body }) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(url, { method, headers, body: body ? JSON.stringify(body) : undefined });
  const result = await response.json().catch(() => ({ message: "The server failed. Its terminal says why." }));
  if (!response.ok) throw new Error(result.message);
  return result;
}
