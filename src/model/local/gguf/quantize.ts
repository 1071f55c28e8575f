import { GGMLQuantizationType } from '@huggingface/gguf';

/** ggml quantises each run of 32 weights as a 16-bit scale followed by small integers. */
export const BLOCK_SIZE = 32;

export interface Encoding {
  type: GGMLQuantizationType;
  bytesPerBlock: number;
  encode(values: Float32Array): Uint8Array;
}

export const F32: Encoding = {
  type: GGMLQuantizationType.F32,
  bytesPerBlock: 4 * BLOCK_SIZE,
  encode: (values) => new Uint8Array(values.buffer, values.byteOffset, values.byteLength),
};

export const Q8_0: Encoding = {
  type: GGMLQuantizationType.Q8_0,
  bytesPerBlock: 2 + BLOCK_SIZE,
  encode(values) {
    const bytes = new Uint8Array((values.length / BLOCK_SIZE) * this.bytesPerBlock);
    const view = new DataView(bytes.buffer);
    for (let start = 0, at = 0; start < values.length; start += BLOCK_SIZE, at += this.bytesPerBlock) {
      const scale = Math.abs(findExtreme(values, start)) / 127;
      const inverse = scale === 0 ? 0 : 1 / scale;
      view.setUint16(at, toFloat16Bits(scale), true);
      for (let i = 0; i < BLOCK_SIZE; i++) bytes[at + 2 + i] = Math.round((values[start + i] as number) * inverse);
    }
    return bytes;
  },
};

export const Q4_0: Encoding = {
  type: GGMLQuantizationType.Q4_0,
  bytesPerBlock: 2 + BLOCK_SIZE / 2,
  encode(values) {
    const half = BLOCK_SIZE / 2;
    const bytes = new Uint8Array((values.length / BLOCK_SIZE) * this.bytesPerBlock);
    const view = new DataView(bytes.buffer);
    for (let start = 0, at = 0; start < values.length; start += BLOCK_SIZE, at += this.bytesPerBlock) {
      // The levels run from -8 to 7, so the weight furthest from zero takes -8, whatever its sign.
      const scale = findExtreme(values, start) / -8;
      const inverse = scale === 0 ? 0 : Math.fround(1 / scale);
      view.setUint16(at, toFloat16Bits(scale), true);
      for (let i = 0; i < half; i++) {
        const low = toNibble((values[start + i] as number) * inverse);
        const high = toNibble((values[start + half + i] as number) * inverse);
        bytes[at + 2 + i] = low | (high << 4);
      }
    }
    return bytes;
  },
};

const float32 = new Float32Array(1);
const float32Bits = new Uint32Array(float32.buffer);

/** Node 22 has no `setFloat16`, and its polyfill would add two minutes to a conversion. */
function toFloat16Bits(value: number): number {
  // This factor moves the exponent's bias from 127 to 15. Then 13 bits of the mantissa go, rounding half to even.
  float32[0] = Math.abs(value) * 2 ** -112;
  const bits = float32Bits[0] as number;
  return (value < 0 ? 0x8000 : 0) | ((bits + 0xfff + ((bits >> 13) & 1)) >> 13);
}

function toNibble(level: number): number {
  return Math.min(15, (Math.fround(level) + 8.5) | 0);
}

function findExtreme(values: Float32Array, start: number): number {
  let extreme = 0;
  for (let i = start; i < start + BLOCK_SIZE; i++) {
    const value = values[i] as number;
    if (Math.abs(value) > Math.abs(extreme)) extreme = value;
  }
  return extreme;
}
