// The server draws everything. This only fetches it again.
const part = document.querySelector("[data-refresh]");
let shown = "";

async function refresh() {
  try {
    const response = await fetch(part.dataset.refresh, { signal: AbortSignal.timeout(5000) });
    if (!response.ok) throw new Error(response.statusText);
    const html = await response.text();
    if (html !== shown) part.innerHTML = shown = html;
    document.getElementById("offline").hidden = true;
  } catch {
    document.getElementById("offline").hidden = false;
  }
  setTimeout(refresh, 500);
}

if (part) refresh();
if (document.querySelector("[data-reload]")) setTimeout(() => location.reload(), 1500);
