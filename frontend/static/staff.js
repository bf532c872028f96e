// Researchers' and admins' pages: forms that speak REST, and parts that keep themselves fresh.

const { api } = document.body.dataset;
const REFRESH = 3000;

function valueOf(field) {
  const lines = () => field.value.split("\n").map((line) => line.trim()).filter(Boolean);
  if (field.type === "checkbox") return field.checked;
  if ("lines" in field.dataset) return lines();
  if ("numbers" in field.dataset) {
    const named = lines().map((line) => line.match(/^(.*?)\s*=\s*([^=]*)$/)?.slice(1) ?? [line, ""]);
    return named.length ? Object.fromEntries(named) : JSON.parse(field.dataset.numbers);
  }
  if (field.value === "" && field.type !== "textarea") return null;
  return field.type === "number" ? field.valueAsNumber : field.value;
}

// A fieldset with `data-item` is one object of a list, if its box is ticked.
function read(scope, body = {}) {
  for (const field of scope.elements) {
    const item = field.closest("[data-item]");
    if (field === item && item !== scope) {
      body[item.dataset.item] ??= [];
      if (item.querySelector("[data-include]").checked) body[item.dataset.item].push(read(item));
    } else if (field.name && (!item || item === scope) && field.type !== "submit") {
      const list = field.name.endsWith("[]") && (body[field.name.slice(0, -2)] ??= []);
      if (!list) body[field.name] = valueOf(field);
      else if (field.type !== "checkbox") list.push(valueOf(field));
      else if (field.checked) list.push(field.value);
    }
  }
  return body;
}

// XMLHttpRequest, because fetch cannot report an upload's progress.
function send(method, url, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    request.setRequestHeader("X-Prefloop-As", "staff");
    request.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / total);
    request.onerror = () => reject(new Error("The service cannot be reached."));
    request.onload = () =>
      request.status < 300
        ? resolve(request.response)
        : reject(new Error(request.response?.detail ?? request.statusText));
    if (body && !(body instanceof FormData)) {
      request.setRequestHeader("Content-Type", "application/json");
      body = JSON.stringify(body);
    }
    request.send(body);
  });
}

function upload(form, submitter, say) {
  const { files, ...options } = read(form);
  const query = new URLSearchParams(submitter?.name ? { [submitter.name]: submitter.value } : {});
  for (const [name, value] of Object.entries(options)) {
    for (const one of [value ?? []].flat()) query.append(name, one);
  }
  const body = new FormData();
  for (const file of form.elements.files.files) body.append("files", file);
  return send("POST", `${form.dataset.url}?${query}`, body, (share) => say("Uploading", share));
}

async function follow(job, say) {
  while (job.state === "queued" || job.state === "running") {
    say(job.state === "queued" ? job.outcome || "Waiting for a worker" : "Working", job.progress);
    await new Promise((resolve) => setTimeout(resolve, 250));
    job = await send("GET", `${api}/jobs/${job.id}`);
  }
  if (job.state !== "done") throw new Error(job.outcome);
  return job;
}

function reporter(form) {
  const line = form.querySelector(".report") ?? form.appendChild(document.createElement("p"));
  line.role = "status";
  return (text, share, failed) => {
    line.className = `report${failed ? " error" : ""}`;
    line.textContent = `${text} `;
    if (share === undefined) return;
    line.append(Object.assign(document.createElement("progress"), { value: share, ariaLabel: text }));
  };
}

addEventListener("submit", async (event) => {
  const form = event.target;
  const { method, url, body, confirm: question, then } = form.dataset;
  if (!method) return;
  event.preventDefault();
  if (form.ariaBusy || (question && !confirm(question))) return;
  const say = reporter(form);
  form.ariaBusy = true;
  try {
    const fields = read(form, JSON.parse(body ?? "{}"));
    let reply = await (form.elements.files
      ? upload(form, event.submitter, say)
      : send(method, url, Object.keys(fields).length ? fields : undefined));
    if (then === "stay") {
      if ("progress" in reply) reply = await follow(reply, say);
      const shows = form.querySelectorAll("[data-shows]");
      for (const box of shows) {
        box.value = reply[box.dataset.shows];
        box.closest("[hidden]")?.removeAttribute("hidden");
      }
      say(reply.outcome ?? (shows.length ? "" : "Saved."), undefined, reply.works === false);
      await refresh();
    } else if (then) {
      location.assign(then.replace(/{(\w+)}/g, (_, name) => reply[name]));
    } else {
      form.closest("[data-live]") ? await refresh() : location.reload();
    }
  } catch (error) {
    say(error.message, undefined, true);
  } finally {
    form.ariaBusy = null;
  }
});

addEventListener("click", ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const box = target.parentElement.querySelector("input");
  box.select();
  navigator.clipboard?.writeText(box.value);
});

let drawn = document.querySelector("[data-live]")?.innerHTML;

async function refresh() {
  const live = document.querySelector("[data-live]");
  const reply = live && (await fetch(location.href).catch(() => null));
  document.getElementById("stale").hidden = !live || Boolean(reply?.ok);
  if (!reply?.ok) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const fresh = page.querySelector("[data-live]");
  if (fresh.innerHTML === drawn) return;
  drawn = fresh.innerHTML;
  await Promise.all([...document.adoptNode(fresh).querySelectorAll("img")].map((img) => img.decode()));
  live.replaceChildren(...fresh.childNodes);
}

// Rows never move under a pointer that is about to click, or under someone reading or typing.
async function keepFresh(tookBefore = 0) {
  const inUse = document.querySelector("[data-live] :is(td:hover form, :focus-visible, .report.error)");
  const started = performance.now();
  if (!document.hidden && !inUse && getSelection().isCollapsed) await refresh();
  // A page that is slow twice running asks less often.
  const took = performance.now() - started;
  setTimeout(keepFresh, Math.max(REFRESH, 10 * Math.min(took, tookBefore)), took);
}

if (drawn !== undefined) setTimeout(keepFresh, REFRESH);
