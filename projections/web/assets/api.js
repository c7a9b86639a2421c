// Talks to the NameNode that served the page, as the chosen user.

const userKey = "tuskfs.user";

// An empty name stands for the server's static user.
export const chooseUser = (name) => sessionStorage.setItem(userKey, name);

export function apiURL(name, parameters = {}) {
  return `api/${name}?${new URLSearchParams({ ...parameters, "user.name": sessionStorage.getItem(userKey) ?? "" })}`;
}

export async function call(name, parameters, options) {
  const response = await fetch(apiURL(name, parameters), options);
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.status === 204 ? null : response.json();
}

// Only XMLHttpRequest reports an upload's progress.
export function send(file, parameters, signal, onProgress) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open("PUT", apiURL("file", parameters));
    request.upload.onprogress = (event) => onProgress(event.loaded);
    request.onload = () => (request.status === 204 ? resolve() : reject(new Error(request.responseText.trim())));
    request.onerror = () => reject(new Error("the connection broke, or the file cannot be read"));
    request.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}

// Runs step again and again until signal ends it. A tab that nobody sees costs the server nothing.
export async function poll(periodMillis, signal, step, onError) {
  while (!signal?.aborted) {
    try {
      if (!document.hidden) await step();
    } catch (error) {
      if (!signal?.aborted) onError(error);
    }
    await new Promise((resolve) => setTimeout(resolve, periodMillis));
  }
}
