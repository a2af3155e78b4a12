// Greedy non-maximum suppression. A work-group takes one list of scores. Every candidate takes
// part, however many there are, and none is ever sorted.
//
// On a CPU the group is one item. It takes candidates from a heap, best first, and compares each
// with the boxes that it has kept.
// On a GPU each item keeps its own share of the candidates. In a round the group agrees on the best
// one, and each item drops those that it suppresses.
// Tunables: ITEMS.

#pragma OPENCL FP_CONTRACT OFF

#define BOX_AT(index) ((size_t)((uint)get_group_id(0) / LISTS) * LENGTH + (index))
#if LABELLED
#define LABEL(index) LABELS[BOX_AT(index)]
#else
#define LABEL(index) 0
#endif

// Left, top, right and bottom. A NaN stays one of them, and so spoils the area.
INLINE float4 read_box(PARAMETERS, int index) {
  const float4 c = LOAD(float, 4, CORNERS + 4 * BOX_AT(index));
  return (float4)(MIN(c.x, c.z), MIN(c.y, c.w), c.x < c.z ? c.z : c.x, c.y < c.w ? c.w : c.y);
}

#define AREA(box) ((box.z - box.x) * (box.w - box.y))

// Whether the box `a`, which has that label, and box number `other` exclude each other.
INLINE bool are_rivals(PARAMETERS, float4 a, int label, int other, float overlap) {
  const float4 b = read_box(ARGUMENTS, other);
  const float width = MIN(a.z, b.z) - (a.x < b.x ? b.x : a.x);
  const float height = MIN(a.w, b.w) - (a.y < b.y ? b.y : a.y);
  if (!((label == LABEL(other)) & (width > 0) & (height > 0))) return false;
  const float both = width * height;
  const float either = AREA(a) + AREA(b) - both;
  // Division isn't exact on every device. A quotient rounds to more than the overlap when it is
  // past half way to the next float, and that shows in the remainder, which is exact.
  const float half_step = 0.5f * (as_float(as_int(overlap) + 1) - overlap);
  return fma(-overlap, either, both) > half_step * either;
}

// Rises with the score, and is the same for both zeros.
INLINE int key_of(float score) {
  const int size = as_int(score) & INT_MAX;
  return as_int(score) < 0 ? -size : size;
}

#if ITEMS == 1

INLINE bool precedes(__global const float* scores, int a, int b) {
  const int key = key_of(scores[a]), other = key_of(scores[b]);
  return (key > other) | ((key == other) & (a < b));
}

// Puts a candidate in the place of heap[hole], so that none is below a worse one.
INLINE void sink(__global const float* scores, __global int* heap, uint size, uint hole,
                 int candidate) {
  for (uint child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
    child += child + 1 < size && precedes(scores, heap[child + 1], heap[child]);
    if (precedes(scores, candidate, heap[child])) break;
    heap[hole] = heap[child];
    hole = child;
  }
  heap[hole] = candidate;
}

KERNEL {
  __global const float* scores = SCORES + get_group_id(0) * LENGTH;
  __global int* heap = WAITING + get_group_id(0) * LENGTH;
  __global int* kept = OUT + get_group_id(0) * CAPACITY;
  const float overlap = OVERLAP[0];

  uint size = 0;
  for (int i = 0; i < LENGTH; ++i) {
    if (scores[i] == scores[i]) heap[size++] = i;
  }
  for (uint i = size / 2; i-- > 0;) sink(scores, heap, size, i, heap[i]);

  int count = 0;
  while (size > 0 && count < CAPACITY) {
    const int best = heap[0];
    --size;
    sink(scores, heap, size, 0, heap[size]);
    const float4 box = read_box(ARGUMENTS, best);
    const int label = LABEL(best);
    int rival = 0;
    while (rival < count && !are_rivals(ARGUMENTS, box, label, kept[rival], overlap)) ++rival;
    if (rival == count) kept[count++] = best;
  }
  for (; count < CAPACITY; ++count) kept[count] = -1;
}

#else

#define NONE INT_MAX
#define SCORES_AT_ONCE 8

KERNEL {
  // Rounds take turns with two of each, so that one can be cleared while the other is read.
  __local int best_keys[2];
  __local int winners[2];
  const int item = get_local_id(0);
  __global const float* scores = SCORES + get_group_id(0) * LENGTH;
  // An item's candidates are at item, item + ITEMS, ... before `end`, in rising order.
  __global int* waiting = WAITING + get_group_id(0) * LENGTH;
  __global int* kept = OUT + get_group_id(0) * CAPACITY;
  const float overlap = OVERLAP[0];

  uint end = item;
  int own_key = INT_MIN;
  int own_best = NONE;
#define KEEP_WAITING(candidate, score) \
  {                                    \
    waiting[end] = candidate;          \
    end += ITEMS;                      \
    if (key_of(score) > own_key) {     \
      own_key = key_of(score);         \
      own_best = candidate;            \
    }                                  \
  }

  for (uint first = item; first < LENGTH; first += SCORES_AT_ONCE * ITEMS) {
    float loaded[SCORES_AT_ONCE];
#pragma unroll
    for (uint i = 0; i < SCORES_AT_ONCE; ++i)
      loaded[i] = scores[MIN(first + i * ITEMS, LENGTH - 1u)];
#pragma unroll
    for (uint i = 0; i < SCORES_AT_ONCE; ++i) {
      const uint candidate = first + i * ITEMS;
      if (candidate < LENGTH && loaded[i] == loaded[i]) KEEP_WAITING(candidate, loaded[i])
    }
  }
  if (item == 0) {
    best_keys[0] = INT_MIN;
    winners[0] = NONE;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  int count = 0;
  int winner = 0;
  for (int place = 0; place < CAPACITY && winner != NONE; ++place) {
    const int turn = place & 1;
    if (own_best != NONE) atomic_max(best_keys + turn, own_key);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own_best != NONE && own_key == best_keys[turn]) atomic_min(winners + turn, own_best);
    if (item == 0) {
      best_keys[turn ^ 1] = INT_MIN;
      winners[turn ^ 1] = NONE;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    winner = winners[turn];
    if (item == 0 && winner != NONE) kept[place] = winner;
    count += winner != NONE;

    if (own_best != NONE) {
      const float4 box = read_box(ARGUMENTS, winner);
      const int label = LABEL(winner);
      const uint old_end = end;
      end = item;
      own_key = INT_MIN;
      own_best = NONE;
      for (uint i = item; i < old_end; i += ITEMS) {
        const int candidate = waiting[i];
        const float score = scores[candidate];
        if (candidate != winner && !are_rivals(ARGUMENTS, box, label, candidate, overlap))
          KEEP_WAITING(candidate, score)
      }
    }
  }
  for (uint i = count + item; i < CAPACITY; i += ITEMS) kept[i] = -1;
}

#endif
