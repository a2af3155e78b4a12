// A convolution and the depthwise convolution after it, for CPUs. What lies between them never
// leaves the cache.
// A work-item takes BAND rows of results, for VECTORS vectors of LANES channels. It computes the
// first convolution a row at a time, in tiles of PIXELS pixels, into a ring of rows with zeroed
// margins. The depthwise window then slides along that ring, COLUMNS results at a time, with no
// checks. The last tile, strip or vector moves back to overlap its neighbour.
// The problem's own attributes describe the depthwise convolution, and those that start with
// FIRST_ the other, which has no padding.
// load_between() applies what was fused after the first convolution.
// First weights: [block of channels][row][column][input channel][VECTORS * LANES].
// Tunables: PIXELS, COLUMNS, VECTORS, LANES, BAND.

#define BLOCKS ((CHANNELS + VECTORS * LANES - 1) / (VECTORS * LANES))
#define BANDS ((OUT_HEIGHT + BAND - 1) / BAND)
#define RING ((KERNEL_HEIGHT - 1) * DILATION_Y + 1)
#define SPAN ((OUT_WIDTH - 1) * STRIDE_X + (KERNEL_WIDTH - 1) * DILATION_X + 1)
#define PITCH (SPAN < PAD_LEFT + WIDTH ? PAD_LEFT + WIDTH : SPAN)
#define RUN (FIRST_KERNEL_WIDTH * FIRST_CHANNELS)
#define DEPTH (FIRST_KERNEL_HEIGHT * RUN)
#define UNROLL (PIXELS * VECTORS > 16 ? 1 : 2)
#define STRIPS ((WIDTH + PIXELS - 1) / PIXELS)
// On a small image, its tiles fetch the next block's weights, this much in each step.
#define FETCH_BYTES (HEIGHT * STRIPS <= 64 ? (VECTORS * LANES * 4 - 1) / (HEIGHT * STRIPS) + 1 : 0)

typedef FLOATS(LANES) Vector;

INLINE int first_channel(int block, int vector) {
  return MIN((block * VECTORS + vector) * LANES, CHANNELS - LANES);
}

INLINE void compute_row(PARAMETERS, int image, int y, int block, Vector* row) {
#pragma unroll 1
  for (int strip = 0; strip < STRIPS; ++strip) {
    const int x = MIN(strip * PIXELS, WIDTH - PIXELS);
    Vector sums[PIXELS * VECTORS];
#pragma unroll
    for (int i = 0; i < PIXELS * VECTORS; ++i) sums[i] = 0.0f;
    __global const Vector* weights = (__global const Vector*)FIRST_WEIGHTS + block * (DEPTH * VECTORS);
    __global const char* next = (__global const char*)(weights + DEPTH * VECTORS) + (y * STRIPS + strip) * (DEPTH * FETCH_BYTES);
#pragma unroll 1
    for (int tap = 0; tap < FIRST_KERNEL_HEIGHT; ++tap) {
      __global const float* pixels = INPUT + image * INPUT_STRIDE_0 + (y * FIRST_STRIDE_Y + tap) * INPUT_STRIDE_1 +
                                     x * FIRST_STRIDE_X * INPUT_STRIDE_2;
#pragma unroll UNROLL
      for (size_t k = 0; k < RUN; ++k, weights += VECTORS, next += FETCH_BYTES) {
        if (FETCH_BYTES > 0) PREFETCH(next);
#pragma unroll
        for (int i = 0; i < PIXELS * VECTORS; ++i)
          sums[i] += pixels[i / VECTORS * FIRST_STRIDE_X * INPUT_STRIDE_2 + k] * weights[i % VECTORS];
      }
    }
#pragma unroll
    for (int i = 0; i < PIXELS * VECTORS; ++i) {
      row[(PAD_LEFT + x) * VECTORS + i] = load_between(first_channel(block, i % VECTORS), sums[i]);
    }
  }
}

INLINE void filter_row(PARAMETERS, int image, int out_y, int block, const Vector* ring) {
  const Vector* rows[KERNEL_HEIGHT];
#pragma unroll
  for (int i = 0; i < KERNEL_HEIGHT; ++i)
    rows[i] = ring + (uint)(out_y * STRIDE_Y + i * DILATION_Y) % RING * (PITCH * VECTORS);
#pragma unroll 1
  for (int start = 0; start < OUT_WIDTH; start += COLUMNS) {
    const int out_x = MIN(start, OUT_WIDTH - COLUMNS);
#pragma unroll 1
    for (int vector = 0; vector < VECTORS; ++vector) {
      const int channel = first_channel(block, vector);
      Vector sums[COLUMNS];
#pragma unroll
      for (int i = 0; i < COLUMNS; ++i) sums[i] = 0.0f;
#pragma unroll
      for (int tap = 0; tap < KERNEL_HEIGHT * KERNEL_WIDTH; ++tap) {
        const Vector weight = load_weights(tap / KERNEL_WIDTH, tap % KERNEL_WIDTH, channel);
        const Vector* line = rows[tap / KERNEL_WIDTH] + out_x * (STRIDE_X * VECTORS) + vector;
#pragma unroll
        for (int i = 0; i < COLUMNS; ++i)
          sums[i] += weight * line[(i * STRIDE_X + tap % KERNEL_WIDTH * DILATION_X) * VECTORS];
      }
#pragma unroll
      for (int i = 0; i < COLUMNS; ++i) store(image, out_y, out_x + i, channel, sums[i]);
    }
  }
}

KERNEL {
  // Row r of the padded intermediate is at r % RING.
  Vector ring[RING * PITCH * VECTORS];
  const uint item = get_global_id(0);
  const int block = item % BLOCKS;
  const int top = item / BLOCKS % BANDS * BAND;
  const int image = item / (BLOCKS * BANDS);

  int next = top * STRIDE_Y;
#pragma unroll 1
  for (int out_y = top; out_y < MIN(top + BAND, OUT_HEIGHT); ++out_y) {
#pragma unroll 1
    for (; next < out_y * STRIDE_Y + RING; ++next) {
      Vector* row = ring + (uint)next % RING * (PITCH * VECTORS);
      for (int i = 0; i < PAD_LEFT * VECTORS; ++i) row[i] = 0.0f;
      for (int i = (PAD_LEFT + WIDTH) * VECTORS; i < PITCH * VECTORS; ++i) row[i] = 0.0f;
      if ((uint)(next - PAD_TOP) < HEIGHT) {
        compute_row(ARGUMENTS, image, next - PAD_TOP, block, row);
      } else {
        for (int i = PAD_LEFT * VECTORS; i < (PAD_LEFT + WIDTH) * VECTORS; ++i) row[i] = 0.0f;
      }
    }
    filter_row(ARGUMENTS, image, out_y, block, ring);
  }
}
