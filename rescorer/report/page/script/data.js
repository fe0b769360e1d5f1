/** Reading the data that the page holds. `model.py` describes it. */

const ARRAYS = { Int8: Int8Array, Int16: Int16Array, Int32: Int32Array, Float64: Float64Array };

function unpacked(id) {
  const bytes = Uint8Array.fromBase64(document.getElementById(id).textContent);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

function withArrays(value, buffer) {
  if (value === null || typeof value !== "object") return value;
  if (value.array) return new ARRAYS[value.array](buffer, value.offset, value.length);
  for (const key of Object.keys(value)) value[key] = withArrays(value[key], buffer);
  return value;
}

export async function readData() {
  const [tree, buffer] = await Promise.all([
    unpacked("tree").json(),
    unpacked("arrays").arrayBuffer(),
  ]);
  return withArrays(tree, buffer);
}
