// Reads back what document.cpp packed into the page.

function inflate(id: string): Response {
  const text = atob(document.getElementById(id)?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

export function unpackData(): Promise<unknown> {
  return inflate("data").json();
}

export async function unpackColumns(): Promise<Int32Array> {
  return new Int32Array(await inflate("columns").arrayBuffer());
}
