// Make an element like a fresh copy of it, keeping each node that both have. So whatever someone
// is pressing, typing in or has opened stays as it is.

const isText = (node) => node.nodeType !== Node.ELEMENT_NODE;
const key = (element) => `${element.nodeName} ${element.getAttribute("id")}`;

export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }

  const spare = [...old.children];
  const pairs = [...fresh.childNodes].map((child) => {
    const at = isText(child) ? -1 : spare.findIndex((one) => key(one) === key(child));
    return [at < 0 ? null : spare.splice(at, 1)[0], child];
  });
  for (const gone of [...spare, ...[...old.childNodes].filter(isText)]) gone.remove();
  pairs.forEach(([kept, child], n) => {
    const node = kept ?? child;
    if (old.childNodes[n] !== node) old.insertBefore(node, old.childNodes[n] ?? null);
    if (kept) morph(kept, child);
  });
}
