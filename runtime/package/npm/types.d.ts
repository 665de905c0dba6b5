// The types that every model's package has. It is part of Ingot.

interface Arrays {
  float64: Float64Array;
  float32: Float32Array;
  float16: Uint16Array;
  bfloat16: Uint16Array;
  int64: BigInt64Array;
  int32: Int32Array;
  int16: Int16Array;
  int8: Int8Array;
  uint64: BigUint64Array;
  uint32: Uint32Array;
  uint16: Uint16Array;
}

/** The array for a type of element. float16 and the smaller types are given as their bits. */
export type ArrayOf<Type> = Type extends keyof Arrays ? Arrays[Type] : Uint8Array;

/** Its elements are in row-major order. */
export interface Tensor<Type> {
  data: ArrayOf<Type>;
  shape: number[];
}

type Given<Type> = ArrayOf<Type> | (Type extends "uint8" ? Uint8ClampedArray : never);

/** An array alone will do, unless several of the input's axes vary. */
export type Input<Type> = Given<Type> | { data: Given<Type>; shape: readonly number[] };

/** An input or an output, as the model has it. */
export interface Port<Type> {
  readonly dtype: Type;
  /** The largest, if it varies. */
  readonly shape: readonly number[];
  readonly min_shape?: readonly number[];
  /** For each axis, the name of its size, or null if that is fixed. */
  readonly axes?: readonly (string | null)[];
  /** If it is quantised: real = scale * (stored - zero_point). */
  readonly scale?: number;
  readonly zero_point?: number;
  /** What a classifier's positions stand for. */
  readonly classes?: readonly (string | number)[];
}

export interface Entry<Inputs, Outputs> {
  readonly inputs: { readonly [Name in keyof Inputs]: Port<Inputs[Name]> };
  readonly outputs: { readonly [Name in keyof Outputs]: Port<Outputs[Name]> };
  /**
   * The outputs are new arrays. A wrong name or type throws a TypeError, and a wrong length or
   * shape a RangeError. Data that the model refuses throws a RunError.
   */
  run(inputs: { [Name in keyof Inputs]: Input<Inputs[Name]> }): {
    [Name in keyof Outputs]: Tensor<Outputs[Name]>;
  };
}

/** The state is then as it was before the run. */
export interface RunError extends Error {
  code: "BAD_INDEX" | "ASSERTION" | "BAD_SHAPE" | "STATE_FULL";
}

/** A string is a URL, or in Node a path too. */
export type Source =
  string | URL | Response | ReadableStream | Blob | ArrayBuffer | ArrayBufferView;

export interface LoadOptions {
  /** In place of the package's own file. With --weights runtime, a retrained model's will do. */
  weights?: Source | Promise<Source>;
  /** The package's own file, if it is served from elsewhere. */
  wasm?: Source | Promise<Source>;
  signal?: AbortSignal;
  /** Told how many bytes of the weights have arrived. */
  onProgress?(loaded: number, total: number): void;
}
