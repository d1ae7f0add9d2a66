/** Keys and names come from players, so text enters the page only through these functions, and never as markup. */

export function byId<Element extends HTMLElement = HTMLElement>(id: string): Element {
  return document.getElementById(id) as Element;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Leaves unchanged text alone, so that it can be selected. */
export function setText(node: Node, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}

export function tableRow(className: string, ...cells: (Node | string)[]): HTMLTableRowElement {
  return element("tr", className, ...cells.map((cell) => element("td", "", cell)));
}

export function setChildren(parent: HTMLElement, children: readonly Node[]): void {
  const { childNodes } = parent;
  const isSame = childNodes.length === children.length && children.every((node, i) => node.isEqualNode(childNodes[i]));
  if (!isSame) parent.replaceChildren(...children);
}

/** Keeps each item's element from one answer to the next, so that clicks, focus and open menus survive. */
export function setList<Item, Child extends HTMLElement>(
  parent: HTMLElement,
  items: readonly Item[],
  keyOf: (item: Item) => string,
  create: (item: Item) => Child,
  update: (child: Child, item: Item) => void,
): void {
  const unused = new Map([...parent.children].map((child) => [(child as Child).dataset.key, child as Child]));
  const children = items.map((item) => {
    const key = keyOf(item);
    const child = unused.get(key) ?? create(item);
    unused.delete(key);
    child.dataset.key = key;
    update(child, item);
    return child;
  });
  for (const child of unused.values()) child.remove();
  for (const [i, child] of children.entries()) {
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
  }
}

export function setOptions(select: HTMLSelectElement, options: [value: string, text: string][], chosen: string): void {
  setList(
    select,
    options,
    ([value]) => value,
    ([value]) => new Option("", value),
    (option, [, text]) => setText(option, text),
  );
  if (select.value !== chosen) select.value = chosen;
}
