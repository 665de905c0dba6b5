// Gets a package's files from a URL, a path or memory, a piece at a time. It is part of Ingot.

// Only Node has these. Bundlers leave an import alone if its name is not written in place.
const fromNode = (name) => import(/* webpackIgnore: true */ /* @vite-ignore */ `${"node"}:${name}`);

function isLocalFile(source) {
  if (source instanceof URL) return source.protocol === "file:" && !globalThis.location;
  return typeof source === "string" && !globalThis.location && !/^(https?|data|blob):/.test(source);
}

async function streamOfFile(path) {
  const [{ open }, { Readable }] = await Promise.all([fromNode("fs/promises"), fromNode("stream")]);
  const file = await open(`${path}`.startsWith("file:") ? new URL(path) : path);
  return Readable.toWeb(file.createReadStream({ highWaterMark: 1 << 20 }));
}

async function streamOf(given, signal) {
  let source = await given;
  if (isLocalFile(source)) return streamOfFile(source);
  if (typeof source === "string" || source instanceof URL) source = await fetch(source, { signal });
  if (source instanceof Response) {
    if (!source.ok) throw new Error(`${source.url} answered with status ${source.status}`);
    return source.body ?? new Blob().stream();
  }
  if (source instanceof ReadableStream) return source;
  if (source instanceof Blob) return source.stream();
  if (source instanceof ArrayBuffer || ArrayBuffer.isView(source)) return new Response(source).body;
  throw new TypeError("its source is not a URL, a Response, a stream, a Blob or bytes");
}

// Starts at once, so that several files arrive side by side.
export class Download {
  #name;
  #signal;
  #reader;

  constructor(name, source, signal) {
    this.#name = name;
    this.#signal = signal;
    this.#reader = streamOf(source, signal).then((stream) => stream.getReader());
    this.#reader.catch(() => {}); // `into` reports it
  }

  // Fills the Uint8Array `room`, which must be just as long as the file.
  async into(room, onProgress) {
    let filled = 0;
    for (let piece = await this.#next(); piece; piece = await this.#next()) {
      if (piece.length > room.length - filled)
        throw new Error(`${this.#name} is another file: it has more than ${room.length} bytes`);
      room.set(piece, filled);
      filled += piece.length;
      onProgress?.(filled, room.length);
    }
    if (filled < room.length)
      throw new Error(`${this.#name} is cut short: it has ${filled} of ${room.length} bytes`);
  }

  // Ends the download if it is still going.
  stop() {
    this.#reader.then((reader) => reader.cancel()).catch(() => {});
  }

  async #next() {
    try {
      this.#signal?.throwIfAborted();
      return (await (await this.#reader).read()).value;
    } catch (cause) {
      this.#signal?.throwIfAborted();
      throw new Error(`cannot load ${this.#name}: ${cause.message}`, { cause });
    }
  }
}
