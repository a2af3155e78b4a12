// Scatter, for CPUs and GPUs. The first two phases link the updates of each row into a list, and in
// the third an item merges one element's list. So values of any type need no atomics.
// A row that is replaced needs only its last update, and gets a list of that one.

#define REPLACE 0
#define ADD 1
#define MULTIPLY 2
#define LEAST 3

#if defined(PHASE_CLEAR)

KERNEL {
  const uint row = get_global_id(0);
  if (row < ROWS) HEADS[row] = -1;
}

#elif defined(PHASE_LINK)

KERNEL {
  const uint update = get_global_id(0);
  if (update >= COUNT || PLACES[update] < 0) return;
#if MERGE == REPLACE
  atomic_max(HEADS + PLACES[update], (int)update);
  LINKS[update] = -1;
#else
  LINKS[update] = atomic_xchg(HEADS + PLACES[update], (int)update);
#endif
}

#else

KERNEL {
  const uint element = get_global_id(0);
  if (element >= ROWS * WIDTH) return;
  OUT_TYPE value = BASE[element];
  for (int update = HEADS[element / WIDTH]; update >= 0; update = LINKS[update]) {
    const OUT_TYPE other = UPDATES[update * WIDTH + element % WIDTH];
#if MERGE == REPLACE
    value = other;
#elif MERGE == ADD
    value += other;
#elif MERGE == MULTIPLY
    value *= other;
#elif MERGE == LEAST
    if (other < value || other != other) value = other;
#else
    if (other > value || other != other) value = other;
#endif
  }
  OUT[element] = value;
}

#endif
