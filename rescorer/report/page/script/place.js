/** Where the reader is, so that drawing again moves nothing: scrolling, and the focus. */

import { byId } from "#dom";
import { controlOf, focusKey } from "#grid";

const sections = () => [...byId("views").querySelectorAll("section")];

export function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** The window's scrolling is kept as the offset of the section in use, or else the first in view. */
export function currentPlace() {
  const visible = sections().filter(isInView);
  const section = visible.find((each) => each.matches(":focus-within")) ?? visible[0];
  return {
    section: section?.id,
    top: section?.getBoundingClientRect().top,
    key: focusKey(),
    sideways: sections().map((each) => each.querySelector(".wide")?.scrollLeft),
    list: byId("list").scrollTop,
  };
}

export function returnTo({ section, top, key, sideways, list }) {
  for (const [place, each] of sections().entries()) {
    each.querySelector(".wide")?.scrollTo(sideways[place], 0);
  }
  if (section) scrollBy(0, byId(section).getBoundingClientRect().top - top);
  byId("list").scrollTop = list;
  controlOf(key)?.focus({ preventScroll: true });
}
