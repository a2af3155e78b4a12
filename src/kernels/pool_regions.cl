// Pooling over regions, for CPUs and GPUs. An item walks the samples of one bin of one channel.

#define SUM 0
#define GREATEST_CORNER 1

#if POOLING == SUM
#define COMBINE(a, b) ((a) + (b))
#else
#define COMBINE(a, b) fmax(a, b)
#endif

KERNEL {
  const uint bin = get_global_id(0);
  if (bin >= REGIONS * CHANNELS * ROWS * COLUMNS) return;
  const int region = bin / (CHANNELS * ROWS * COLUMNS);
  const int channel = bin / (ROWS * COLUMNS) % CHANNELS;
  __global const OUT_TYPE* plane = INPUT + (IMAGES[region] * CHANNELS + channel) * HEIGHT * WIDTH;
  __global const OUT_TYPE* down = SPANS + 3 * (region * (ROWS + COLUMNS) + bin / COLUMNS % ROWS);
  __global const OUT_TYPE* across = SPANS + 3 * (region * (ROWS + COLUMNS) + ROWS + bin % COLUMNS);

  OUT_TYPE total = 0;
  for (int i = 0; i < down[2]; ++i) {
    for (int j = 0; j < across[2]; ++j) {
      const OUT_TYPE y = down[0] + i * down[1];
      const OUT_TYPE x = across[0] + j * across[1];
      OUT_TYPE value = 0;
      if (y >= -1 && y <= HEIGHT && x >= -1 && x <= WIDTH) {
        const int top = clamp((int)y, 0, HEIGHT - 1);
        const int left = clamp((int)x, 0, WIDTH - 1);
        value = plane[top * WIDTH + left];
#if POOLING == SUM || POOLING == GREATEST_CORNER
        const int bottom = MIN(top + 1, HEIGHT - 1);
        const int right = MIN(left + 1, WIDTH - 1);
        const OUT_TYPE v = y > top && bottom > top ? y - top : 0;
        const OUT_TYPE u = x > left && right > left ? x - left : 0;
        value = COMBINE((1 - v) * COMBINE((1 - u) * value, u * plane[top * WIDTH + right]),
                        v * COMBINE((1 - u) * plane[bottom * WIDTH + left],
                                    u * plane[bottom * WIDTH + right]));
#endif
      }
      total = i + j == 0 ? value : COMBINE(total, value);
    }
  }
  OUT[bin] = total;
}
