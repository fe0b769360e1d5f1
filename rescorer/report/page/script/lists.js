/** Selecting and counting among millions of numbered items. A list is an `Int32Array`. */

let kept = new Int32Array(0);

/** Room for a list that is being made. Fresh memory would take longer than the work on it. */
function scratch(size) {
  if (kept.length < size) kept = new Int32Array(size);
  return kept;
}

export function upTo(count) {
  const all = new Int32Array(count);
  for (let item = 0; item < count; item++) all[item] = item;
  return all;
}

export function where(items, passes) {
  const found = scratch(items.length);
  let size = 0;
  for (let place = 0; place < items.length; place++) {
    if (passes(items[place])) found[size++] = items[place];
  }
  return found.slice(0, size);
}

/** One byte for each of `size` things: whether it is `keys[item]` for any item, or else an item. */
export function marksOf(items, size, ...keys) {
  const marks = new Uint8Array(size);
  for (const key of keys.length ? keys : [null]) {
    for (let at = 0; at < items.length; at++) marks[key ? key[items[at]] : items[at]] = 1;
  }
  return marks;
}

/** The items whose `first` or `second` is marked. It is `where`, without a call for each item. */
export function marked(items, marks, first, second = first) {
  const found = scratch(items.length);
  let size = 0;
  for (let place = 0; place < items.length; place++) {
    found[size] = items[place];
    size += marks[first[items[place]]] | marks[second[items[place]]];
  }
  return found.slice(0, size);
}

/** Items grouped by `keys[item]`, which is below `size`. A negative key is no group. */
export class Groups {
  #counts = new WeakMap();

  constructor(size, keys) {
    Object.assign(this, { size, keys: keys instanceof Int32Array ? keys : new Int32Array(keys) });
  }

  /** Group `items`, of `count` things, by a function. */
  static of(size, count, items, key) {
    const keys = new Int32Array(count).fill(-1);
    for (let place = 0; place < items.length; place++) keys[items[place]] = key(items[place]);
    return new Groups(size, keys);
  }

  /** How many of the items each group has. Views that share a list share this work. */
  count(items) {
    if (!this.#counts.has(items)) {
      const [counts, { keys }] = [new Int32Array(this.size), this];
      for (let at = 0; at < items.length; at++) if (keys[items[at]] >= 0) counts[keys[items[at]]]++;
      this.#counts.set(items, counts);
    }
    return this.#counts.get(items);
  }
}

/** The sum of `values[stride * item + offset]`. */
export function sum(items, values, stride = 1, offset = 0) {
  let total = 0;
  for (let place = 0; place < items.length; place++)
    total += values[stride * items[place] + offset];
  return total;
}
