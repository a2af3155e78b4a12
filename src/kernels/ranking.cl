// The first WANTED of each row's values. A value becomes a key that is smaller the earlier it
// comes, and an entry is a key with its position, so no two entries are equal.
//
// On a CPU an item takes a row, and keeps the best entries so far in a heap. Few values get in,
// and a vector loop dismisses whole blocks of the others.
// On a GPU a work-group sorts a tile in local memory, and keeps the first entries as a run. Later
// phases merge the runs: an entry's place is the number of entries before it in all of them.
// Tunables: IN_TILES; and with it ITEMS, TILE_BITS, RUN_BITS (2^RUN_BITS entries of a tile are
// sorted) and FAN (the runs that the first of two merges joins; 1 where there is only one merge).

INLINE uint key_at(__global const INPUT_TYPE* values, size_t position) {
  const uint bits = as_uint(values[position]);
#if IS_FLOAT
  const uint size = bits & 0x7fffffffu;
  const uint number = bits == size ? 0x80000000u + size : 0x80000000u - size;
  const uint rising = size > 0x7f800000u ? UINT_MAX : number;
#else
  const uint rising = bits ^ 0x80000000u;
#endif
  return ASCENDING ? rising : ~rising;
}

#if !IN_TILES

#define BLOCK 32

// Puts an entry in the place of heap[hole], so that no entry is below a lesser one.
INLINE void sink(__global ulong* heap, size_t size, size_t hole, ulong entry) {
  for (size_t child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
    child += child + 1 < size && heap[child + 1] > heap[child];
    if (heap[child] < entry) break;
    heap[hole] = heap[child];
    hole = child;
  }
  heap[hole] = entry;
}

KERNEL {
  const size_t row = get_group_id(0);
  __global const INPUT_TYPE* values = INPUT + row * LENGTH;
  __global ulong* heap = HEAPS + row * WANTED;
  for (size_t i = WANTED; i-- > 0;) sink(heap, WANTED, i, (ulong)key_at(values, i) << 32 | i);

  for (size_t begin = WANTED; begin < LENGTH; begin += BLOCK) {
    if (begin + BLOCK <= LENGTH) {
      uint least = UINT_MAX;
      for (size_t i = 0; i < BLOCK; ++i) {
        const uint key = key_at(values, begin + i);
        least = MIN(least, key);
      }
      if (least >= heap[0] >> 32) continue;
    }
    for (size_t i = begin; i < MIN(begin + BLOCK, (size_t)LENGTH); ++i) {
      const ulong entry = (ulong)key_at(values, i) << 32 | i;
      if (entry < heap[0]) sink(heap, WANTED, 0, entry);
    }
  }

  for (size_t size = WANTED; size-- > 0;) {
    OUT[row * WANTED + size] = (int)heap[0];
    sink(heap, size, 0, heap[size]);
  }
}

#else

#define TILE (1u << TILE_BITS)
#define PARTS(count, size) (((count) - 1u) / (size) + 1u)
// A run holds the first entries of `span` neighbouring values.
#define RUN_STRIDE(span) MIN((uint)WANTED, span)
#define ENTRIES(buffer) ((__global uint2*)buffer)

INLINE bool precedes(uint2 a, uint2 b) { return (a.x < b.x) | ((a.x == b.x) & (a.y < b.y)); }

#if defined(PHASE_SORT)

INLINE void put_in_order(__local uint2* entries, uint first, uint second) {
  const uint2 a = entries[first];
  const uint2 b = entries[second];
  if (precedes(b, a)) {
    entries[first] = b;
    entries[second] = a;
  }
}

KERNEL {
  __local uint2 entries[TILE];
  const uint item = get_local_id(0);
  const uint group = get_group_id(0);
  const uint row = group / PARTS(LENGTH, TILE);
  const uint begin = group % PARTS(LENGTH, TILE) * TILE;
  for (uint i = item; i < TILE; i += ITEMS) {
    const uint key = key_at(INPUT, row * LENGTH + MIN(begin + i, LENGTH - 1u));
    entries[i] = (uint2)(begin + i < LENGTH ? key : UINT_MAX, begin + i);
  }

  // A bitonic sort. Once runs are long enough, a merge leaves its worse half unsorted.
  for (uint level = 0; level < TILE_BITS; ++level) {
    const uint bits = MIN(level, (uint)RUN_BITS);
    for (uint step = 0; step <= bits; ++step) {
      const uint pair_bits = step == 0 || level < RUN_BITS ? bits : bits - 1;
      const uint gap = 1u << (bits - step);
      barrier(CLK_LOCAL_MEM_FENCE);
      for (uint pair = item; pair < TILE >> (level + 1) << pair_bits; pair += ITEMS) {
        const uint base = pair >> pair_bits << (level + 1);
        const uint i = pair & ((1u << pair_bits) - 1);
        const uint first = base + i + (i & -gap);
        put_in_order(entries, first, step == 0 ? base + (1u << level) + gap - 1 - i : first + gap);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint i = item; i < RUN_STRIDE(TILE); i += ITEMS) {
#if LENGTH <= TILE
    OUT[row * WANTED + i] = entries[i].y;
#elif FAN > 1
    ENTRIES(SHORT_RUNS)[group * RUN_STRIDE(TILE) + i] = entries[i];
#else
    ENTRIES(LONG_RUNS)[group * RUN_STRIDE(TILE) + i] = entries[i];
#endif
  }
}

#else

#if defined(PHASE_MERGE)
#define SOURCE SHORT_RUNS
#define SPAN TILE
#define JOINED FAN
#else
#define SOURCE LONG_RUNS
#define SPAN (TILE * FAN)
#define JOINED RUNS
#endif
#define RUNS PARTS(LENGTH, SPAN)
#define STRIDE RUN_STRIDE(SPAN)
#define RUN_LENGTH(run) MIN(STRIDE, LENGTH - (run) * SPAN)
// So many runs are searched in step, so that their loads wait together.
#define SEARCHES 8

KERNEL {
  const uint id = get_global_id(0);
  const uint row = id / (RUNS * STRIDE);
  const uint own_run = id / STRIDE % RUNS;
  if (row >= ROWS || id % STRIDE >= RUN_LENGTH(own_run)) return;
  __global const uint2* runs = ENTRIES(SOURCE) + row * (RUNS * STRIDE);
  const uint2 entry = ENTRIES(SOURCE)[id];
  const uint begin = own_run / JOINED * JOINED;
  const uint end = MIN(begin + JOINED, RUNS);

  uint place = 0;
  for (uint first = begin; first < end && place < WANTED; first += SEARCHES) {
    uint ahead[SEARCHES];
#pragma unroll
    for (uint i = 0; i < SEARCHES; ++i) ahead[i] = 0;
    for (uint step = 0x80000000u >> clz(STRIDE); step > 0; step /= 2) {
#pragma unroll
      for (uint i = 0; i < SEARCHES; ++i) {
        const uint run = MIN(first + i, end - 1);
        const uint count = MIN(ahead[i] + step, RUN_LENGTH(run));
        ahead[i] = precedes(runs[run * STRIDE + count - 1], entry) ? count : ahead[i];
      }
    }
#pragma unroll
    for (uint i = 0; i < SEARCHES; ++i) place += first + i < end ? ahead[i] : 0;
  }
  if (place >= WANTED) return;
#if defined(PHASE_MERGE)
  const uint joined = row * PARTS(RUNS, FAN) + own_run / FAN;
  ENTRIES(LONG_RUNS)[joined * RUN_STRIDE(TILE * FAN) + place] = entry;
#else
  OUT[row * WANTED + place] = entry.y;
#endif
}

#endif
#endif
