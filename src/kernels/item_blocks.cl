// Convolution and matrix product for GPUs with no local memory of their own, or few instructions.
// A work-item keeps COLUMNS neighbouring outputs of one row, for LANES filters, in registers. Each
// step multiplies STEP channels of those pixels by STEP vectors of weights. Only a step is
// unrolled, so the code's length doesn't depend on the problem. Neighbouring items take
// neighbouring filters.
// Weights: [row][column][channel of the group][filter].
// Tunables: COLUMNS. LANES and STEP (1, 2 or 4) divide a group's filters and channels.

#define VECTORS (FILTERS / LANES)
#define STRIPS ((OUT_WIDTH + COLUMNS - 1) / COLUMNS)

typedef FLOATS(LANES) Vector;

#if IS_DEPTHWISE
typedef Vector Input;
#define FIRST_CHANNEL(filter) (filter)
#else
typedef FLOATS(STEP) Input;
#define FIRST_CHANNEL(filter) ((uint)(filter) / (FILTERS / GROUPS) * (CHANNELS / GROUPS))
#endif

#if STEP == 1
#define PRODUCTS(v, k) ((v)*k[0])
#elif STEP == 2
#define PRODUCTS(v, k) ((v).x * k[0] + (v).y * k[1])
#else
#define PRODUCTS(v, k) ((v).x * k[0] + (v).y * k[1] + (v).z * k[2] + (v).w * k[3])
#endif

KERNEL {
  const uint id = get_global_id(0);
  if (id >= BATCH * OUT_HEIGHT * STRIPS * VECTORS) return;
  const int filter = id % VECTORS * LANES;
  const int out_x = id / VECTORS % STRIPS * COLUMNS;
  const int out_y = id / (VECTORS * STRIPS) % OUT_HEIGHT;
  const int image = id / (VECTORS * STRIPS * OUT_HEIGHT);
  const int first_channel = FIRST_CHANNEL(filter);

  Vector sums[COLUMNS];
#pragma unroll
  for (int i = 0; i < COLUMNS; ++i) sums[i] = 0.0f;

#pragma unroll 1
  for (int row = 0; row < KERNEL_HEIGHT; ++row) {
    const int y = out_y * STRIDE_Y - PAD_TOP + row * DILATION_Y;
#pragma unroll 1
    for (int column = 0; column < KERNEL_WIDTH; ++column) {
      const int left = out_x * STRIDE_X - PAD_LEFT + column * DILATION_X;
#pragma unroll 1
      for (int channel = 0; channel < CHANNELS / GROUPS; channel += STEP) {
        Vector weights[STEP];
#pragma unroll
        for (int k = 0; k < STEP; ++k) weights[k] = load_weights(row, column, channel + k, filter);
#pragma unroll
        for (int i = 0; i < COLUMNS; ++i) {
          // A tap in the padding loads the first pixel and drops it, which needs no branch.
          const int x = left + i * STRIDE_X;
          const bool inside = (uint)y < HEIGHT && (uint)x < WIDTH;
          const Input loaded =
              load_input(image, inside ? y : 0, inside ? x : 0, first_channel + channel);
          const Input values = inside ? loaded : (Input)0.0f;
          sums[i] += PRODUCTS(values, weights);
        }
      }
    }
  }

  // The sums move up in turn, so that the store is written once and no register needs an index.
#pragma unroll 1
  for (int x = out_x; x < MIN(out_x + COLUMNS, OUT_WIDTH); ++x) {
    store(image, out_y, x, filter, sums[0]);
#pragma unroll
    for (int i = 1; i < COLUMNS; ++i) sums[i - 1] = sums[i];
  }
}
