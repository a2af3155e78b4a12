// Convolution and matrix product for CPUs.
// A tile is PIXELS consecutive pixels by VECTORS vectors of LANES filters, and lives in registers:
// each step broadcasts one input value for each pixel against one row of packed weights. A window
// tap in the padding reads from ZEROS instead of the input. The ITEMS work-items share the tiles evenly.
// Past the last pixel or filter, a tile repeats the ones before, and writes the same values again.
// Weights: [group and block of filters][row][column][channel][VECTORS * LANES].
// Tunables: PIXELS, VECTORS, LANES (at most a group's filters), WEIGHT_BYTES (4, or 2 for
// float16), and WEIGHTS_OUTER: whether neighbouring tiles share their weights rather than their pixels.

#define GROUP_CHANNELS (CHANNELS / GROUPS)
#define GROUP_FILTERS (FILTERS / GROUPS)
#define ALL_PIXELS (BATCH * OUT_HEIGHT * OUT_WIDTH)
#define STRIPS ((ALL_PIXELS + PIXELS - 1) / PIXELS)
#define GROUP_BLOCKS ((GROUP_FILTERS + VECTORS * LANES - 1) / (VECTORS * LANES))
#define BLOCKS (GROUPS * GROUP_BLOCKS)
#define DEPTH (KERNEL_HEIGHT * KERNEL_WIDTH * GROUP_CHANNELS)
// Between them, a block's strips fetch the next block's weights, this much in each step.
#define FETCH_BYTES (WEIGHTS_OUTER ? (VECTORS * LANES * WEIGHT_BYTES + STRIPS - 1) / STRIPS : 0)
// Whether a run's inputs are evenly spaced. Otherwise unrolling works their places out. Unrolling
// a large tile makes compilers spill its sums.
#define IS_DENSE (RUN == 1 || DILATION_X * INPUT_STRIDE_2 == GROUP_CHANNELS * INPUT_STRIDE_3)
#define IS_LARGE (PIXELS * VECTORS > 16)
#define UNROLL (!IS_DENSE || (RUN > 1 && !IS_LARGE) ? RUN * GROUP_CHANNELS : IS_LARGE ? 1 : 2)
#define FIRST_TILE(item) (uint)((ulong)(item) * (STRIPS * BLOCKS) / ITEMS)

typedef FLOATS(LANES) Vector;

#if WEIGHT_BYTES == 2
typedef half Weight;
#define READ_VECTOR(lanes, index, pointer) PASTE(vloada_half, lanes)(index, pointer)
#else
typedef float Weight;
#define READ_VECTOR(lanes, index, pointer) ((__global const Vector*)(pointer))[index]
#endif

KERNEL {
  const uint last = FIRST_TILE(get_global_id(0) + 1);
  for (uint tile = FIRST_TILE(get_global_id(0)); tile < last; ++tile) {
    const uint strip = WEIGHTS_OUTER ? tile % STRIPS : tile / BLOCKS;
    const uint block = WEIGHTS_OUTER ? tile / STRIPS : tile % BLOCKS;
    const int group = block / GROUP_BLOCKS;
    const uint first_pixel = MIN(strip * PIXELS, ALL_PIXELS - PIXELS);

    int image[PIXELS], out_y[PIXELS], out_x[PIXELS];
    Vector sums[PIXELS][VECTORS];
#pragma unroll
    for (int i = 0; i < PIXELS; ++i) {
      const uint pixel = first_pixel + i;
      image[i] = BATCH == 1 ? 0 : pixel / (OUT_HEIGHT * OUT_WIDTH);
      out_y[i] = OUT_HEIGHT == 1 ? 0 : pixel / OUT_WIDTH % OUT_HEIGHT;
      out_x[i] = BATCH * OUT_HEIGHT == 1 ? pixel : pixel % OUT_WIDTH;
#pragma unroll
      for (int j = 0; j < VECTORS; ++j) sums[i][j] = 0.0f;
    }

    __global const Weight* weights = WEIGHTS + block * (DEPTH * VECTORS * LANES);
    __global const char* next = (__global const char*)(weights + DEPTH * VECTORS * LANES) + strip * (DEPTH * FETCH_BYTES);
#pragma unroll 1
    for (int row = 0; row < KERNEL_HEIGHT; ++row) {
#pragma unroll 1
      for (int column = 0; column < KERNEL_WIDTH; column += RUN) {
        __global const float* taps[PIXELS];
#pragma unroll
        for (int i = 0; i < PIXELS; ++i) {
          const int y = out_y[i] * STRIDE_Y - PAD_TOP + row * DILATION_Y;
          const int x = out_x[i] * STRIDE_X - PAD_LEFT + column * DILATION_X;
          taps[i] = INPUT + image[i] * INPUT_STRIDE_0 + y * INPUT_STRIDE_1 + x * INPUT_STRIDE_2 +
                    group * GROUP_CHANNELS * INPUT_STRIDE_3;
#ifdef ZEROS
          if ((uint)y >= HEIGHT || (uint)x >= WIDTH) taps[i] = ZEROS;
#endif
        }
#pragma unroll UNROLL
        for (size_t k = 0; k < RUN * GROUP_CHANNELS; ++k) {
          const ptrdiff_t offset = IS_DENSE ? (ptrdiff_t)k * INPUT_STRIDE_3
                                            : (ptrdiff_t)(k / GROUP_CHANNELS) * (DILATION_X * INPUT_STRIDE_2) +
                                                  (ptrdiff_t)(k % GROUP_CHANNELS) * INPUT_STRIDE_3;
#pragma unroll
          for (int line = 0; line < FETCH_BYTES; line += 64) PREFETCH(next + line);
          next += FETCH_BYTES;
          Vector factors[VECTORS];
#pragma unroll
          for (int j = 0; j < VECTORS; ++j) factors[j] = READ_VECTOR(LANES, j, weights);
#pragma unroll
          for (int i = 0; i < PIXELS; ++i) {
            const Vector value = taps[i][offset];
#pragma unroll
            for (int j = 0; j < VECTORS; ++j) sums[i][j] += value * factors[j];
          }
          weights += VECTORS * LANES;
        }
      }
    }

#pragma unroll
    for (int i = 0; i < PIXELS; ++i) {
#pragma unroll
      for (int j = 0; j < VECTORS; ++j) {
        const int filter = MIN((int)(block % GROUP_BLOCKS * VECTORS + j) * LANES, GROUP_FILTERS - LANES);
        store(image[i], out_y[i], out_x[i], group * GROUP_FILTERS + filter, sums[i][j]);
      }
    }
  }
}
