// Convolution for CPUs, where there are too few filters to fill a vector. Vectors run along the
// channels instead, and each result is the total of one vector's lanes.
// A work-item takes PIXELS_PER_ITEM pixels, one at a time, with the sums for all filters in registers.
// Tunables: LANES (divides CHANNELS).

#define ALL_PIXELS (BATCH * OUT_HEIGHT * OUT_WIDTH)

typedef FLOATS(LANES) Vector;

INLINE float total_4(float4 x) { return (x.lo + x.hi).x + (x.lo + x.hi).y; }
INLINE float total_8(float8 x) { return total_4(x.lo + x.hi); }
INLINE float total_16(float16 x) { return total_8(x.lo + x.hi); }
#define TOTAL(lanes, x) PASTE(total_, lanes)(x)

KERNEL {
  const uint first = get_global_id(0) * PIXELS_PER_ITEM;
  for (uint pixel = first; pixel < MIN(first + PIXELS_PER_ITEM, ALL_PIXELS); ++pixel) {
    const int image = pixel / (OUT_HEIGHT * OUT_WIDTH);
    const int out_y = pixel / OUT_WIDTH % OUT_HEIGHT;
    const int out_x = pixel % OUT_WIDTH;
    Vector sums[FILTERS];
#pragma unroll
    for (int i = 0; i < FILTERS; ++i) sums[i] = 0.0f;

    for (int row = 0; row < KERNEL_HEIGHT; ++row) {
      const int y = out_y * STRIDE_Y - PAD_TOP + row * DILATION_Y;
      for (int column = 0; column < KERNEL_WIDTH; ++column) {
        const int x = out_x * STRIDE_X - PAD_LEFT + column * DILATION_X;
        if ((uint)y >= HEIGHT || (uint)x >= WIDTH) continue;
#pragma unroll 4
        for (int channel = 0; channel < CHANNELS; channel += LANES) {
          const Vector value = load_input(image, y, x, channel);
#pragma unroll
          for (int i = 0; i < FILTERS; ++i) sums[i] += value * load_weights(i, row, column, channel);
        }
      }
    }

#pragma unroll
    for (int i = 0; i < FILTERS; ++i) store(image, out_y, out_x, i, TOTAL(LANES, sums[i]));
  }
}
