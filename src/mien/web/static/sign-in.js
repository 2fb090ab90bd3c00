// Obtains the token from the address that `mien serve` prints, or else from the user.

import { ApiError, getToken, setToken } from "./api.js";
import { getElement, getInput } from "./elements.js";
import { showError } from "./status.js";

/** Store the token of the address, and remove it from the address bar. */
function consumeUrlToken() {
  const url = new URL(location.href);
  const token = url.searchParams.get("token");
  if (token === null) return;
  setToken(token);
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}

async function promptForToken() {
  const form = getElement("sign-in");
  form.hidden = false;
  getInput("token").focus();
  await new Promise((resolve) => (form.onsubmit = (event) => resolve(event.preventDefault())));
  const text = getInput("token").value.trim();
  setToken(URL.parse(text)?.searchParams.get("token") ?? text);
  form.hidden = true;
  showError("");
}

/**
 * Return the result of `sendRequests`, prompting for the token and retrying while the server responds with 401.
 * @template Result
 * @param {() => Promise<Result>} sendRequests
 */
export async function signIn(sendRequests) {
  consumeUrlToken();
  for (;;) {
    try {
      return await sendRequests();
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 401)) throw error;
      if (getToken()) showError("The token is not valid. A generated token changes each time the server starts.");
    }
    await promptForToken();
  }
}
