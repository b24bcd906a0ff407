// One line of news at the foot of the page.

const SECONDS_SHOWN = 8;
const element = Object.assign(document.createElement("div"), { id: "toast", role: "status" });
document.body.append(element);
let timer;

export function toast(message, { undo, failed = false } = {}) {
  element.replaceChildren(message);
  element.classList.toggle("failed", failed);
  if (undo) {
    const button = Object.assign(document.createElement("button"), { textContent: "Undo", onclick: undo });
    button.dataset.key = "z";
    element.append(button);
  }
  clearTimeout(timer);
  timer = setTimeout(() => element.replaceChildren(), SECONDS_SHOWN * 1000);
}

export function report(error) {
  toast(error.message, { failed: true });
}
