"use strict";

const byId = (id) => document.getElementById(id);

/** Children that are strings become text nodes, never markup. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** Unlike `replaceChildren(...nodes)`, takes any number of them. */
function fill(parent, nodes) {
  parent.replaceChildren();
  for (const node of nodes) parent.append(node);
}

/** Scrolls `box` alone, where `scrollIntoView` would move the whole page too. */
function reveal(box, item) {
  const [outer, inner] = [box.getBoundingClientRect(), item.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.top + box.clientHeight) {
    box.scrollTop += inner.top - outer.top - (box.clientHeight - inner.height) / 2;
  }
}

function markCurrent(list, index) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const item = list.children[index];
  item?.setAttribute("aria-current", "true");
  if (item) reveal(list.parentElement, item);
}

/** A lane's name. Too long a one loses the end of its stem, and keeps its index. */
function nameOf({ family, index }) {
  const name = element("b", "name", element("span", "", family), element("span", "", index));
  name.title = family + index;
  return name;
}

/** What a lane does at a moment: 0 is the start, and n follows step n. */
const spanAt = (lane, moment) => lane.spans.findLast((span) => span.from <= moment);
