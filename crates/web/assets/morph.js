// Makes a part of the page equal to a fresh copy, and leaves alone what the person has typed,
// opened, scrolled or focused.

/** @param {Node} node */
const idOf = (node) => (node instanceof Element ? node.id : "");

/** What the person, or a request in flight, has set. */
const OWN_ATTRIBUTES = new Set(["open", "selected", "aria-busy"]);

/** @param {Element} shown @param {Element} fresh */
function morph(shown, fresh) {
  if (shown.hasAttribute("data-keep") || shown.isEqualNode(fresh)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (OWN_ATTRIBUTES.has(name) || shown.getAttribute(name) === value) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const followsItsEnd = shown instanceof HTMLPreElement && shown.scrollTop > 0 && shown.scrollTop + shown.clientHeight >= shown.scrollHeight - 4;
  const chosen = shown instanceof HTMLSelectElement ? shown.value : "";
  morphChildren(shown, fresh);
  if (shown instanceof HTMLSelectElement) shown.value = chosen;
  if (followsItsEnd) shown.scrollTop = shown.scrollHeight;
}

/** An element with an id matches only its namesake; the others match in order. @param {Element} shown @param {Element} fresh */
function morphChildren(shown, fresh) {
  const old = Array.from(shown.childNodes);
  const named = new Map(old.filter(idOf).map((node) => [idOf(node), node]));
  /** @type {Map<string, ChildNode[]>} */
  const unnamed = new Map();
  for (const node of old.toReversed().filter((it) => !idOf(it))) {
    unnamed.set(node.nodeName, unnamed.get(node.nodeName) ?? []).get(node.nodeName)?.push(node);
  }
  const wanted = Array.from(fresh.childNodes, (node) => {
    const match = idOf(node) ? named.get(idOf(node)) : unnamed.get(node.nodeName)?.pop();
    if (match?.nodeName !== node.nodeName) return node;
    if (match instanceof Element && node instanceof Element) morph(match, node);
    else if (match.nodeValue !== node.nodeValue) match.nodeValue = node.nodeValue;
    return match;
  });
  const kept = new Set(wanted);
  for (const node of old) if (!kept.has(node)) node.remove();
  // An element that is moved loses the focus, so the others move around the one that has it.
  let next = shown.firstChild;
  for (const node of wanted) {
    if (node === next || (node.parentNode === shown && node.contains(document.activeElement))) next = node.nextSibling;
    else shown.insertBefore(node, next);
  }
}
