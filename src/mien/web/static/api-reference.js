// The "Try it" buttons of the API reference.

import { queryElement } from "../timeline/dom.js";
import { ApiError, saveResponse, sendRequest, setToken } from "./api.js";

/**
 * Send the request that `form` describes, and return the response as text.
 * @param {HTMLFormElement} form
 */
async function submitForm(form) {
  const { method = "get", path = "" } = form.dataset;
  const response = await sendRequest(method, path, { form: method === "post" ? new FormData(form) : undefined });
  if (response.headers.has("content-disposition")) return `Saved as ${await saveResponse(response)}`;
  const isJson = response.headers.get("content-type") === "application/json";
  return isJson ? JSON.stringify(await response.json(), null, 2) : response.text();
}

const tokenInput = document.getElementById("token");
if (tokenInput instanceof HTMLInputElement) tokenInput.oninput = () => setToken(tokenInput.value);

for (const form of document.forms) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const output = queryElement("output", HTMLOutputElement, form);
    output.hidden = false;
    output.textContent = "Waiting\u2026";
    output.textContent = await submitForm(form).catch((error) =>
      error instanceof ApiError ? `${error.status} ${error.message}` : error.message,
    );
  };
}
