// 3x3 convolution of stride 1 for CPUs, by Winograd's minimal filtering: a tile of SIDE x SIDE
// results takes (SIDE + 2)^2 products for each channel and filter, instead of 9 SIDE^2.
// A work-item transforms the input under STRIPS strips of TILES tiles, and keeps it in its cache.
// Then, for BLOCKS_PER_ITEM blocks of VECTORS * LANES filters, it multiplies by the transformed
// weights, one matrix product for each point of the tile, and transforms those sums back.
// The last vector of channels or filters moves back to overlap its neighbour.
// Weights: [block of filters][point][channel][VECTORS * LANES].
// Tunables: SIDE (2 or 4), TILES, STRIPS, VECTORS, LANES, BLOCKS_PER_ITEM.

#define SPAN (SIDE + 2)
#define POINTS (SPAN * SPAN)
#define TILES_X ((OUT_WIDTH + SIDE - 1) / SIDE)
#define TILES_Y ((OUT_HEIGHT + SIDE - 1) / SIDE)
#define ALL_TILES (BATCH * TILES_Y * TILES_X)
#define CHANNEL_VECTORS ((CHANNELS + LANES - 1) / LANES)
#define BLOCKS ((FILTERS + VECTORS * LANES - 1) / (VECTORS * LANES))
#define SHARES ((BLOCKS + BLOCKS_PER_ITEM - 1) / BLOCKS_PER_ITEM)
// An odd distance between points spreads a tile over the cache's sets.
#define INPUT_PITCH (STRIPS * CHANNEL_VECTORS * TILES | 1)
#define SUM_PITCH (STRIPS * TILES * VECTORS | 1)
// The weights are fetched this many vectors early.
#define LEAD (CHANNELS * VECTORS < 128 ? 128 : CHANNELS * VECTORS)

typedef FLOATS(LANES) Vector;

#if SIDE == 4
// Polynomials are evaluated at 0, +-A, +-B and infinity, as in winograd.cpp.
#define A 0.625f
#define B 1.5f

INLINE void transform_input(const Vector* d, Vector* to, int pitch) {
  const Vector even_a = d[4] - B * B * d[2], odd_a = d[3] - B * B * d[1];
  const Vector even_b = d[4] - A * A * d[2], odd_b = d[3] - A * A * d[1];
  to[0] = even_a - A * A * (d[2] - B * B * d[0]);
  to[pitch] = even_a + A * odd_a;
  to[2 * pitch] = even_a - A * odd_a;
  to[3 * pitch] = even_b + B * odd_b;
  to[4 * pitch] = even_b - B * odd_b;
  to[5 * pitch] = d[5] - B * B * d[3] - A * A * odd_a;
}

INLINE void transform_sums(const Vector* m, int pitch, Vector* to) {
  const Vector even_a = m[pitch] + m[2 * pitch], odd_a = m[pitch] - m[2 * pitch];
  const Vector even_b = m[3 * pitch] + m[4 * pitch], odd_b = m[3 * pitch] - m[4 * pitch];
  to[0] = m[0] + even_a + even_b;
  to[1] = A * odd_a + B * odd_b;
  to[2] = A * A * even_a + B * B * even_b;
  to[3] = m[5 * pitch] + A * A * A * odd_a + B * B * B * odd_b;
}
#else
// At 0, +-1 and infinity.
INLINE void transform_input(const Vector* d, Vector* to, int pitch) {
  to[0] = d[2] - d[0];
  to[pitch] = d[2] + d[1];
  to[2 * pitch] = d[2] - d[1];
  to[3 * pitch] = d[3] - d[1];
}

INLINE void transform_sums(const Vector* m, int pitch, Vector* to) {
  to[0] = m[0] + m[pitch] + m[2 * pitch];
  to[1] = m[pitch] - m[2 * pitch] + m[3 * pitch];
}
#endif

INLINE void read_tile(PARAMETERS, int image, int top, int left, int channel, Vector* to) {
  Vector across[SPAN][SPAN];
#pragma unroll 1
  for (int row = 0; row < SPAN; ++row) {
    const int y = top + row;
    Vector line[SPAN];
#pragma unroll
    for (int i = 0; i < SPAN; ++i) {
      const bool inside = (uint)y < HEIGHT && (uint)(left + i) < WIDTH;
      line[i] = inside ? load_input(image, y, left + i, channel) : (Vector)0.0f;
    }
    transform_input(line, &across[0][row], SPAN);
  }
#pragma unroll 1
  for (int column = 0; column < SPAN; ++column)
    transform_input(across[column], to + column * INPUT_PITCH, SPAN * INPUT_PITCH);
}

INLINE void write_tile(PARAMETERS, int image, int top, int left, int filter, const Vector* from) {
  Vector down[SPAN][SIDE];
#pragma unroll 1
  for (int column = 0; column < SPAN; ++column)
    transform_sums(from + column * SUM_PITCH, SPAN * SUM_PITCH, down[column]);
#pragma unroll 1
  for (int row = 0; row < MIN(SIDE, OUT_HEIGHT - top); ++row) {
    Vector line[SIDE];
    transform_sums(&down[0][row], SIDE, line);
#pragma unroll
    for (int i = 0; i < SIDE; ++i) {
      if (OUT_WIDTH % SIDE == 0 || left + i < OUT_WIDTH) store(image, top + row, left + i, filter, line[i]);
    }
  }
}

// One strip at one point. Together, the strips fetch as many weights as each of them uses.
INLINE void multiply(const Vector* inputs, __global const Vector* weights, int strip, Vector* to) {
  Vector sums[TILES * VECTORS];
#pragma unroll
  for (int i = 0; i < TILES * VECTORS; ++i) sums[i] = 0.0f;
  __global const char* next = (__global const char*)(weights + LEAD + strip * CHANNELS * VECTORS / STRIPS);
#pragma unroll 1
  for (int vector = 0; vector < CHANNEL_VECTORS; ++vector) {
    const float* values = (const float*)(inputs + vector * TILES);
    const int overlap = vector == CHANNEL_VECTORS - 1 ? CHANNEL_VECTORS * LANES - CHANNELS : 0;
#pragma unroll 1
    for (size_t lane = overlap; lane < LANES; ++lane) {
      const int step = (VECTORS * sizeof(Vector) + STRIPS - 1) / STRIPS;
#pragma unroll
      for (int line = 0; line < step; line += 64) PREFETCH(next + line);
      next += step;
#pragma unroll
      for (int i = 0; i < TILES; ++i) {
        const Vector value = values[i * LANES + lane];
#pragma unroll
        for (int j = 0; j < VECTORS; ++j) sums[i * VECTORS + j] += value * weights[j];
      }
      weights += VECTORS;
    }
  }
#pragma unroll
  for (int i = 0; i < TILES * VECTORS; ++i) to[i] = sums[i];
}

KERNEL {
  Vector inputs[POINTS * INPUT_PITCH];  // [point][strip][vector of channels][tile]
  Vector sums[POINTS * SUM_PITCH];      // [point][strip][tile][vector of filters]
  const uint first_tile = get_global_id(0) / SHARES * (STRIPS * TILES);
  const int first_block = get_global_id(0) % SHARES * BLOCKS_PER_ITEM;
  const int tiles = MIN(STRIPS * TILES, ALL_TILES - first_tile);
  const int strips = (tiles + TILES - 1) / TILES;

#pragma unroll 1
  for (uint i = 0; i < strips * TILES; ++i) {
    // The last strip is filled with copies, since stray bits could be slow to multiply.
    const uint tile = MIN(first_tile + i, ALL_TILES - 1);
#pragma unroll 1
    for (int vector = 0; vector < CHANNEL_VECTORS; ++vector) {
      read_tile(ARGUMENTS, tile / (TILES_Y * TILES_X), (int)(tile / TILES_X % TILES_Y) * SIDE - PAD_TOP,
                (int)(tile % TILES_X) * SIDE - PAD_LEFT, MIN(vector * LANES, CHANNELS - LANES),
                inputs + (i / TILES * CHANNEL_VECTORS + vector) * TILES + i % TILES);
    }
  }

#pragma unroll 1
  for (int block = first_block; block < MIN(first_block + BLOCKS_PER_ITEM, BLOCKS); ++block) {
#pragma unroll 1
    for (int point = 0; point < POINTS; ++point) {
#pragma unroll 1
      for (int strip = 0; strip < strips; ++strip) {
        multiply(inputs + point * INPUT_PITCH + strip * (CHANNEL_VECTORS * TILES),
                 (__global const Vector*)WEIGHTS + (block * POINTS + point) * (CHANNELS * VECTORS),
                 strip, sums + point * SUM_PITCH + strip * (TILES * VECTORS));
      }
    }
#pragma unroll 1
    for (uint i = 0; i < tiles * VECTORS; ++i) {
      const uint tile = first_tile + i / VECTORS;
      const int filter = (block * VECTORS + i % VECTORS) * LANES;
      if (filter >= FILTERS) continue;
      write_tile(ARGUMENTS, tile / (TILES_Y * TILES_X), tile / TILES_X % TILES_Y * SIDE,
                 tile % TILES_X * SIDE, MIN(filter, FILTERS - LANES), sums + i);
    }
  }
}
