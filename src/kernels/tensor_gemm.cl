// Convolution and matrix product on tensor cores, as an implicit GEMM of float16 with float32 sums.
// A work-group computes TILE_PIXELS by TILE_FILTERS results. Each round multiplies STEP values of
// the depth from local memory, while later rounds arrive in the other STAGES. Its warps of 32 items
// divide the pixels (WARPS_DOWN), the filters (WARPS_ACROSS) and each round (SLICES).
// An operand that has an address function is copied asynchronously. Any other, such as one with a
// depthwise convolution fused into it, is computed and rounded on its way to local memory.
// Weights: [group][filter][depth, padded to 8 with zeros].
// Tunables: those above; WARP_GROUPS, for wgmma instead of mma.sync; and the vector widths
// INPUT_LANES and STORE_LANES. With EMULATED, plain OpenCL C stands for the PTX.

#define GROUP_CHANNELS (CHANNELS / GROUPS)
#define GROUP_FILTERS (FILTERS / GROUPS)
#define ALL_PIXELS (BATCH * OUT_HEIGHT * OUT_WIDTH)
#define DEPTH (KERNEL_HEIGHT * KERNEL_WIDTH * GROUP_CHANNELS)
#define BLOCKS ((GROUP_FILTERS + TILE_FILTERS - 1) / TILE_FILTERS)
#define STRIPS ((ALL_PIXELS + TILE_PIXELS - 1) / TILE_PIXELS)
#define ROUNDS ((DEPTH + STEP - 1) / STEP)
#define ITEMS (32 * WARPS_DOWN * WARPS_ACROSS * SLICES)

// A warp holds DOWN by ACROSS fragments of 16 pixels by 8 filters. In each, an item has two
// neighbouring columns of two rows that are 8 apart. The weights' rows are shuffled so that its
// columns in RUN fragments are neighbouring filters, which it stores as one vector.
#define DOWN (TILE_PIXELS / 16 / WARPS_DOWN)
#define ACROSS (TILE_FILTERS / 8 / WARPS_ACROSS)
#define RUN (ACROSS % 4 == 0 ? 4 : ACROSS % 2 == 0 ? 2 : 1)
#define RUNS (DOWN * 2 * ACROSS / RUN)
#define FILTER_IN_ROW(row) ((row) / (8 * RUN) * (8 * RUN) + (row) % 8 / 2 * (2 * RUN) + (row) / 8 % RUN * 2 + (row) % 2)

// Local memory, in chunks of eight values. A stage has a row for each pixel, then for each filter.
// wgmma is still reading one stage while the next round starts.
#define CHUNKS (STEP / 8)
#define STAGE ((TILE_PIXELS + TILE_FILTERS) * CHUNKS)
#define STAGED (STAGE * MIN(STAGES, ROUNDS))
#define PARTIAL (SLICES > 1 ? SLICES * TILE_PIXELS * TILE_FILTERS / 4 : 0)
#define AHEAD MIN(STAGES - 1 - WARP_GROUPS, ROUNDS)

// Puts one chunk of eight neighbouring rows in different banks, in the way that wgmma expects.
INLINE uint place(uint row, uint chunk) { return row * CHUNKS + (chunk ^ (CHUNKS == 4 ? row / 2 % 4 : row % 8)); }

typedef float Sums[DOWN][ACROSS][4];

#if EMULATED

// Inlining a function that returns a struct makes an intrinsic that Oclgrind lacks.
#undef INLINE
#define INLINE static

#define COPY(to, from, inside) (*(to) = (inside) ? *(from) : (uint4)0)
#define END_COPIES()
#define AWAIT_COPIES(pending)

INLINE uint4 narrow(float8 values) {
  uint4 bits;
  vstorea_half8_rte(values, 0, (half*)&bits);
  return bits;
}

INLINE void multiply(Sums sums, __local const uint4* stage, uint lane, uint down, uint across, uint slice) {
  for (int n = 0; n < DOWN * ACROSS * 4; ++n) {
    const int i = n / (4 * ACROSS), j = n / 4 % ACROSS, k = n % 4;
    const uint pixel = (i * WARPS_DOWN + down) * 16 + lane / 4 + k / 2 * 8;
    const uint filter = (across * ACROSS + j) * 8 + lane % 4 * 2 + k % 2;
    for (uint chunk = slice * CHUNKS / SLICES; chunk < (slice + 1) * CHUNKS / SLICES; ++chunk) {
      const float8 products = vloada_half8(place(pixel, chunk), (__local const half*)stage) *
                              vloada_half8(place(TILE_PIXELS + filter, chunk), (__local const half*)stage);
      sums[i][j][k] += dot(products.lo + products.hi, (float4)1.0f);
    }
  }
}

#else

#define ADDRESS(pointer) ((uint)(size_t)(pointer))
// A copy of no bytes reads nothing, and writes zeros.
#define COPY(to, from, inside) \
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(ADDRESS(to)), "l"(from), "r"((inside) ? 16 : 0))
#define END_COPIES() asm volatile("cp.async.commit_group;")
#define AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

INLINE uint4 narrow(float8 values) { return to_halves8(values); }

#if WARP_GROUPS

// The driver compiles source for a target without wgmma. The runtime takes this prefix away in the
// PTX, and builds that for the target that has it.
#define LATER "//sm_90a "
#define FOUR(j) "+f"(sums[i][first + j][0]), "+f"(sums[i][first + j][1]), "+f"(sums[i][first + j][2]), "+f"(sums[i][first + j][3])
#define SIXTEEN(j) FOUR(j), FOUR(j + 1), FOUR(j + 2), FOUR(j + 3)
#define TEN(n) "%" #n "0,%" #n "1,%" #n "2,%" #n "3,%" #n "4,%" #n "5,%" #n "6,%" #n "7,%" #n "8,%" #n "9,"
#define WIDE (ACROSS % 16 == 0)

// Its start, the bytes between groups of eight rows, and the swizzle.
INLINE ulong describe(__local const uint4* matrix) {
  return (ADDRESS(matrix) & 0x3FFFF) / 16 | 1UL << 16 | (ulong)(8 * CHUNKS) << 32 | (CHUNKS == 8 ? 1UL : 2UL) << 62;
}

INLINE void multiply(Sums sums, __local const uint4* stage, uint lane, uint down, uint across, uint slice) {
  const ulong inputs = describe(stage + down / 4 * 64 * CHUNKS);
  const ulong weights = describe(stage + (TILE_PIXELS + across * ACROSS * 8) * CHUNKS);
  asm volatile(LATER "wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int chunk = 0; chunk < CHUNKS; chunk += 2) {
#pragma unroll
    for (int i = 0; i < DOWN; ++i) {
#pragma unroll
      for (int first = 0; first < ACROSS; first += WIDE ? 16 : 8) {
        const ulong a = inputs + i * WARPS_DOWN * 16 * CHUNKS + chunk;
        const ulong b = weights + first * 8 * CHUNKS + chunk;
#if WIDE
        asm volatile(LATER "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5)
                     "%60,%61,%62,%63}, %64, %65, 1, 1, 1, 0, 0;"
                     : SIXTEEN(0), SIXTEEN(4), SIXTEEN(8), SIXTEEN(12) : "l"(a), "l"(b));
#else
        asm volatile(LATER "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {" TEN() TEN(1) TEN(2)
                     "%30,%31}, %32, %33, 1, 1, 1, 0, 0;"
                     : SIXTEEN(0), SIXTEEN(4) : "l"(a), "l"(b));
#endif
      }
    }
  }
  asm volatile(LATER "wgmma.commit_group.sync.aligned;" ::: "memory");
}

// The empty statements keep the compiler from reading the sums any earlier.
INLINE void await_products(Sums sums) {
  asm volatile(LATER "wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
  for (int i = 0; i < DOWN; ++i) {
#pragma unroll
    for (int first = 0; first < ACROSS; ++first) asm volatile("" : FOUR(0));
  }
}

#else

// Four matrices of 8 by 8, whose 32 rows the warp's items name.
INLINE uint4 load_matrices(__local const uint4* row) {
  uint a, b, c, d;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(ADDRESS(row)) : "memory");
  return (uint4)(a, b, c, d);
}

INLINE void multiply_fragment(float sums[4], uint4 a, uint2 b) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

INLINE void multiply(Sums sums, __local const uint4* stage, uint lane, uint down, uint across, uint slice) {
#pragma unroll
  for (int k = 0; k < CHUNKS / SLICES; k += 4) {
    const uint chunk = slice * (CHUNKS / SLICES) + k;
    uint4 weights[ACROSS];
#pragma unroll
    for (int j = 0; j < ACROSS; ++j) {
      weights[j] = load_matrices(stage + (TILE_PIXELS + j * 8) * CHUNKS + place(across * ACROSS * 8 + lane % 8, chunk + lane / 8));
    }
#pragma unroll
    for (int part = 0; part < 2; ++part) {
#pragma unroll
      for (int i = 0; i < DOWN; ++i) {
        const uint4 inputs = load_matrices(stage + i * WARPS_DOWN * 16 * CHUNKS + place(down * 16 + lane % 16, chunk + 2 * part + lane / 16));
#pragma unroll
        for (int j = 0; j < ACROSS; ++j) multiply_fragment(sums[i][j], inputs, part == 0 ? weights[j].lo : weights[j].hi);
      }
    }
  }
}

#endif
#endif

// The place in the input that is under one pixel's window at one depth.
typedef struct {
  int image, y, x, channel;
  bool inside;
} Tap;

INLINE Tap find_tap(uint pixel, int group, uint depth) {
  const uint tap = depth / GROUP_CHANNELS;
  Tap at;
  at.image = pixel / (OUT_HEIGHT * OUT_WIDTH);
  at.y = pixel / OUT_WIDTH % OUT_HEIGHT * STRIDE_Y - PAD_TOP + (KERNEL_HEIGHT > 1 ? tap / KERNEL_WIDTH * DILATION_Y : 0);
  at.x = pixel % OUT_WIDTH * STRIDE_X - PAD_LEFT + tap % KERNEL_WIDTH * DILATION_X;
  at.channel = group * GROUP_CHANNELS + (DEPTH == GROUP_CHANNELS ? depth : depth % GROUP_CHANNELS);
  at.inside = (ALL_PIXELS % TILE_PIXELS == 0 || pixel < ALL_PIXELS) & (DEPTH % STEP == 0 || depth < DEPTH) &
              (!PADDED || ((uint)at.y < HEIGHT) & ((uint)at.x < WIDTH));
  return at;
}

typedef FLOATS(INPUT_LANES) InputVector;

INLINE void fetch_input(PARAMETERS, __local uint4* to, uint pixel, int group, uint depth) {
#ifdef address_input
  const Tap at = find_tap(pixel, group, depth);
  COPY(to, address_input(at.image, at.y, at.x, at.channel), at.inside);
#else
  union {
    float8 whole;
    InputVector parts[8 / INPUT_LANES];
  } values;
#pragma unroll
  for (int i = 0; i < 8 / INPUT_LANES; ++i) {
    // Loading somewhere valid instead of branching lets all of a round's loads start together.
    const Tap at = find_tap(pixel, group, depth + i * INPUT_LANES);
    const InputVector value = load_input(at.inside ? at.image : 0, at.inside ? at.y : 0, at.inside ? at.x : 0,
                                         DEPTH % STEP == 0 || depth + i * INPUT_LANES < DEPTH ? at.channel : 0);
    values.parts[i] = at.inside ? value : (InputVector)0.0f;
  }
  *to = narrow(values.whole);
#endif
}

INLINE void fetch_weights(PARAMETERS, __local uint4* to, uint filter, int group, uint depth) {
  const bool inside = (GROUP_FILTERS % TILE_FILTERS == 0 || filter < GROUP_FILTERS) & (DEPTH % STEP == 0 || depth < DEPTH);
#ifdef address_weights
  COPY(to, address_weights(group, filter, depth), inside);
#else
  *to = inside ? narrow(load_weights(group, filter, depth)) : (uint4)0;
#endif
}

// An item keeps to one chunk of its rows, so that they share the work of finding the tap.
#define SWEEP (ITEMS / CHUNKS)

INLINE void fetch(PARAMETERS, __local uint4* stage, uint first_pixel, uint first_filter, int group, uint round) {
  const uint chunk = (uint)get_local_id(0) % CHUNKS;
  const uint first = (uint)get_local_id(0) / CHUNKS;
  const uint depth = round * STEP + chunk * 8;
#pragma unroll
  for (int i = 0; i < TILE_FILTERS; i += SWEEP) {
    const uint row = first + i;
    if (i + SWEEP > TILE_FILTERS && row >= TILE_FILTERS) break;
    fetch_weights(ARGUMENTS, stage + place(TILE_PIXELS + row, chunk), first_filter + FILTER_IN_ROW(row), group, depth);
  }
#pragma unroll
  for (int i = 0; i < TILE_PIXELS; i += SWEEP) {
    const uint row = first + i;
    if (i + SWEEP > TILE_PIXELS && row >= TILE_PIXELS) break;
    fetch_input(ARGUMENTS, stage + place(row, chunk), first_pixel + row, group, depth);
  }
}

typedef union {
  float2 pairs[RUN];
  FLOATS(STORE_LANES) vectors[2 * RUN / STORE_LANES];
} Run;

// An item's runs are numbered by row, then along the row.
INLINE Run take_run(Sums sums, int number) {
  const int row = number / (ACROSS / RUN), first = number % (ACROSS / RUN) * RUN;
  Run run;
#pragma unroll
  for (int j = 0; j < RUN; ++j) run.pairs[j] = (float2)(sums[row / 2][first + j][row % 2 * 2], sums[row / 2][first + j][row % 2 * 2 + 1]);
  return run;
}

INLINE void store_run(PARAMETERS, Run run, uint number, uint first_pixel, uint first_filter, int group) {
  const uint row = number / (ACROSS / RUN);
  const uint pixel = first_pixel + row / 2 * WARPS_DOWN * 16 + row % 2 * 8;
#pragma unroll
  for (int i = 0; i < 2 * RUN / STORE_LANES; ++i) {
    const uint filter = first_filter + number % (ACROSS / RUN) * 8 * RUN + i * STORE_LANES;
    if ((ALL_PIXELS % TILE_PIXELS == 0 || pixel < ALL_PIXELS) && (GROUP_FILTERS % TILE_FILTERS == 0 || filter < GROUP_FILTERS)) {
      store(pixel / (OUT_HEIGHT * OUT_WIDTH), pixel / OUT_WIDTH % OUT_HEIGHT, pixel % OUT_WIDTH, group * GROUP_FILTERS + filter, run.vectors[i]);
    }
  }
}

KERNEL {
  __local uint4 shared[STAGED > PARTIAL ? STAGED : PARTIAL] __attribute__((aligned(WARP_GROUPS ? 1024 : 128)));

  const uint item = get_local_id(0);
  const uint tile = get_group_id(0);
  const uint first_filter = tile % BLOCKS * TILE_FILTERS;
  const uint first_pixel = tile / BLOCKS % STRIPS * TILE_PIXELS;
  const int group = GROUPS == 1 ? 0 : tile / (BLOCKS * STRIPS);
  const uint lane = item % 32;
  const uint down = item / 32 % WARPS_DOWN;
  const uint across = item / (32 * WARPS_DOWN) % WARPS_ACROSS;
  const uint slice = SLICES == 1 ? 0 : item / (32 * WARPS_DOWN * WARPS_ACROSS);

  Sums sums;
#pragma unroll
  for (int n = 0; n < DOWN * ACROSS * 4; ++n) sums[n / (4 * ACROSS)][n / 4 % ACROSS][n % 4] = 0.0f;

#pragma unroll 1
  for (uint round = 0; round < AHEAD; ++round) {
    fetch(ARGUMENTS, shared + round * STAGE, first_pixel, first_filter, group, round);
    END_COPIES();
  }
#pragma unroll 1
  for (uint round = 0; round < ROUNDS; ++round) {
    AWAIT_COPIES(AHEAD - 1);
#if WARP_GROUPS
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    multiply(sums, shared + round % STAGES * STAGE, lane, down, across, slice);
    const uint next = round + AHEAD;
    if (next < ROUNDS) fetch(ARGUMENTS, shared + next % STAGES * STAGE, first_pixel, first_filter, group, next);
    END_COPIES();
#if WARP_GROUPS
    asm volatile(LATER "wgmma.wait_group.sync.aligned 1;" ::: "memory");
#endif
  }
#if WARP_GROUPS
  await_products(sums);
#endif

  const uint own_pixel = first_pixel + down * 16 + lane / 4;
  const uint own_filter = first_filter + across * ACROSS * 8 + lane % 4 * 2 * RUN;
#if SLICES == 1
#pragma unroll
  for (int number = 0; number < RUNS; ++number) store_run(ARGUMENTS, take_run(sums, number), number, own_pixel, own_filter, group);
#else
  // Each slice adds up its share of the runs, in a fixed order.
  __local float2* const partial = (__local float2*)shared;
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int n = 0; n < RUNS * RUN; ++n) partial[n * ITEMS + item] = take_run(sums, n / RUN).pairs[n % RUN];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint number = slice; number < RUNS; number += SLICES) {
    Run run;
#pragma unroll
    for (int j = 0; j < RUN; ++j) {
      __local const float2* const terms = partial + (number * RUN + j) * ITEMS + item % (ITEMS / SLICES);
      run.pairs[j] = terms[0];
#pragma unroll
      for (int other = 1; other < SLICES; ++other) run.pairs[j] += terms[other * (ITEMS / SLICES)];
    }
    store_run(ARGUMENTS, run, number, own_pixel, own_filter, group);
  }
#endif
}
