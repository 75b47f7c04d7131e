/* Ends a process that is in an endless loop. It follows switch.hpp in the same header.

   A loop that comes back to the same memory and registers, having had no news from outside, can
   never end. A fork of the process tries that out: it is cut off from system calls, shared memory,
   clocks and random numbers, so it dies at the first of those, and the process itself goes on.

   This code runs only on mutants, where no control would notice it calling a test's mock of `fork`
   or `clock`. So it makes its own system calls, and other processors wait for the time limit. */
#if !defined(MUTGRADE_LOOPS_HPP) && !defined(__ASSEMBLER__)
#define MUTGRADE_LOOPS_HPP
#ifndef MUTGRADE_HAS_SYSTEM
#define MUTGRADE_TURN
#else

/* Stands before the body of a loop, and counts its turns. */
#define MUTGRADE_TURN \
  if (MUTGRADE_AT_RUN_TIME && !(++mutgrade_turns & 1023) && mutgrade_lap()) {} else

#ifdef __cplusplus
extern "C" {
#endif
unsigned long long mutgrade_strtoull(const char*, char**, int) MUTGRADE_NOEXCEPT
    __asm__("strtoull");
char* mutgrade_memmem(const void*, unsigned long, const void*, unsigned long) MUTGRADE_NOEXCEPT
    __asm__("memmem");

enum {
  mutgrade_map_bytes = 1 << 20,
  mutgrade_most_regions = 1 << 12,
  mutgrade_most_state = 256 << 20
};

typedef struct {
  char *start, *end;
} mutgrade_region;

/* What the fork remembers. It is in shared memory, which is no part of the state. */
typedef struct {
  unsigned long long turns, next_copy;
  /* The stack comes first, as it was at the last copy. */
  mutgrade_region regions[mutgrade_most_regions];
  unsigned region_count;
  /* Where the state last differed from the copy, and so is likeliest to again. */
  const char *differing, *differing_copy;
  unsigned long differing_bytes;
  char map[mutgrade_map_bytes];
  char copy[mutgrade_most_state];
} mutgrade_watch;

MUTGRADE_SHARED __thread unsigned mutgrade_turns __attribute__((__tls_model__("initial-exec"))) = 0;
/* Set only in the fork. */
MUTGRADE_SHARED mutgrade_watch* mutgrade_watching = 0;
MUTGRADE_SHARED unsigned long long mutgrade_next_try = 0;

/* False unless the whole file fits, with a zero after it. */
MUTGRADE_COLD int mutgrade_read_text(const char* path, char* text, long room) {
  const int file = mutgrade_open(path, 0);
  long length = 0, more = 0;
  do {
    length += more;
    more = mutgrade_read(file, text + length, room - 1 - length);
  } while (more > 0);
  mutgrade_close(file);
  text[length] = 0;
  return more == 0 && length < room - 1;
}

/* Whether no thread, child or signal handler could end a loop. Test frameworks catch the signals
   that are ignored here: SIGINT, SIGTERM, SIGABRT, the faults, and glibc's own two. */
MUTGRADE_COLD int mutgrade_is_alone(void) {
  const unsigned long long ignored = 0x1800044faULL;
  const int any = 0, look_only = 0x01000005;
  char status[8192];
  if (!mutgrade_read_text("/proc/self/status", status, sizeof status)) return 0;
  const char* const caught = __builtin_strstr(status, "\nSigCgt:");
  unsigned long long child[16];
  return __builtin_strstr(status, "\nThreads:\t1\n") && caught &&
         !(mutgrade_strtoull(caught + 8, 0, 16) & ~ignored) &&
         mutgrade_system(mutgrade_sys_waitid, any, 0, (long)child, look_only) < 0;
}

/* RDRAND and RDSEED ask nobody, so each page that may hold one can no longer be run. */
MUTGRADE_COLD int mutgrade_forbid_random_numbers(mutgrade_region code) {
  const int page = 4096, readable = 1;
  char* at = code.start;
  for (; (at = mutgrade_memmem(at, code.end - at, "\x0f\xc7", 2)); ++at) {
    if (at + 2 < code.end && (unsigned char)at[2] < 0xf0) continue;
    if (mutgrade_system(mutgrade_sys_mprotect, (long)at & -page, page, readable)) return 0;
  }
  return 1;
}

/* Lists the memory that is the fork's state, and unmaps what others or the kernel can write. */
MUTGRADE_COLD int mutgrade_divide_memory(mutgrade_watch* watch) {
  if (!mutgrade_read_text("/proc/self/maps", watch->map, mutgrade_map_bytes)) return 0;
  const int dumpable = 4;
  /* It may now die, and must leave no core file. */
  mutgrade_system(mutgrade_sys_prctl, dumpable, 0);
  unsigned long bytes = 0;
  watch->region_count = 1;
  char *line = watch->map, *next;
  for (; (next = __builtin_strchr(line, '\n')); line = next + 1) {
    *next = 0;
    mutgrade_region region;
    region.start = (char*)mutgrade_strtoull(line, &line, 16);
    region.end = (char*)mutgrade_strtoull(line + 1, &line, 16);
    if (region.start == (char*)watch || region.start == (char*)mutgrade_mapped) continue;
    if (line[4] == 's' || __builtin_strstr(line, " [vvar")) {
      const long length = region.end - region.start;
      if (mutgrade_system(mutgrade_sys_munmap, (long)region.start, length)) return 0;
    } else if (line[1] == 'r' && line[3] == 'x' && !__builtin_strstr(line, " [v")) {
      if (line[2] == 'w' || !mutgrade_forbid_random_numbers(region)) return 0;
    } else if (line[2] == 'w') {
      bytes += region.end - region.start;
      if (bytes > mutgrade_most_state || watch->region_count == mutgrade_most_regions) return 0;
      /* Not so for a coroutine, whose stack may share a region with other memory. */
      const int is_stack = region.start <= (char*)&line && (char*)&line < region.end;
      if (is_stack && !__builtin_strstr(line, " [stack]")) return 0;
      watch->regions[is_stack ? 0 : watch->region_count++] = region;
    }
  }
  return watch->regions[0].end != 0;
}

/* From here on the fork dies at a system call, a read of the time stamp
   counter, or the end of its share of processor time. */
MUTGRADE_COLD int mutgrade_cut_off(unsigned long long microseconds) {
  const int set_mask = 2, profile = 2, counter = 26, no_new_rights = 38, seccomp = 22;
  const long none[4] = {0};
  int number;
  for (number = 1; number < 32; ++number) {
    mutgrade_system(mutgrade_sys_sigaction, number, (long)none, 0, 8);
  }
  const long timer[4] = {0, 0, (long)(microseconds / 1000000), (long)(microseconds % 1000000)};
  const struct { unsigned short code, jumps; unsigned value; } trap = {6, 0, 0x30000};
  const struct { unsigned short length; const void* steps; } filter = {1, &trap};
  return !mutgrade_system(mutgrade_sys_sigprocmask, set_mask, (long)none, 0, 8) &&
         !mutgrade_system(mutgrade_sys_setitimer, profile, (long)timer) &&
         !mutgrade_system(mutgrade_sys_prctl, counter, 2) &&
         !mutgrade_system(mutgrade_sys_prctl, no_new_rights, 1) &&
         !mutgrade_system(mutgrade_sys_prctl, seccomp, 2, (long)&filter);
}

/* Returns in both processes: in the parent once the fork is dead. */
MUTGRADE_COLD void mutgrade_try_out(unsigned long long microseconds) {
  const int readable_writable = 3, shared_anonymous_unreserved = 0x4021;
  const int unannounced = 0x40000000;
  const long child = mutgrade_system(mutgrade_sys_clone);
  if (child > 0) mutgrade_system(mutgrade_sys_wait, child, 0, unannounced);
  if (child) return;
  mutgrade_watch* const watch = (mutgrade_watch*)mutgrade_system(
      mutgrade_sys_mmap, 0, sizeof *watch, readable_writable, shared_anonymous_unreserved, -1);
  if ((long)watch < 0 || !mutgrade_divide_memory(watch) || !mutgrade_cut_off(microseconds)) {
    mutgrade_system(mutgrade_sys_exit);
  }
  mutgrade_watching = watch;
}

MUTGRADE_COLD void mutgrade_copy_state(mutgrade_watch* watch) {
  char* copy = watch->copy;
  unsigned index;
  for (index = 0; index < watch->region_count; ++index) {
    const mutgrade_region region = watch->regions[index];
    /* The stack may have grown. */
    const long room = watch->copy + mutgrade_most_state - copy;
    if (region.end - region.start > room) mutgrade_system(mutgrade_sys_exit);
    __builtin_memcpy(copy, region.start, region.end - region.start);
    copy += region.end - region.start;
  }
  watch->differing_bytes = 0;
}

MUTGRADE_COLD int mutgrade_is_as_copied(mutgrade_watch* watch) {
  if (watch->differing_bytes &&
      __builtin_memcmp(watch->differing, watch->differing_copy, watch->differing_bytes)) {
    return 0;
  }
  const char* copy = watch->copy;
  unsigned index;
  for (index = 0; index < watch->region_count; ++index) {
    const mutgrade_region region = watch->regions[index];
    const char* at = region.start;
    while (at < region.end) {
      const unsigned long bytes = region.end - at < 4096 ? region.end - at : 4096;
      if (__builtin_memcmp(at, copy, bytes)) {
        watch->differing = at;
        watch->differing_copy = copy;
        watch->differing_bytes = bytes;
        return 0;
      }
      at += bytes;
      copy += bytes;
    }
  }
  return 1;
}

/* Brent's search for a cycle: each turn is compared with a copy that is renewed ever more rarely. */
MUTGRADE_COLD void mutgrade_compare(mutgrade_watch* watch) {
  char* const stack = (char*)__builtin_dwarf_cfa();
  mutgrade_region* const copied = watch->regions;
  if (watch->turns && stack == copied->start && mutgrade_is_as_copied(watch)) {
    MUTGRADE_STORE(mutgrade_mapped->stopped, mutgrade_repeats);
    mutgrade_system(mutgrade_sys_exit);
  }
  if (watch->turns++ == watch->next_copy) {
    /* On a coroutine's stack, the state has no known start. */
    const int is_elsewhere = stack >= copied->end || copied->end - stack > mutgrade_most_state;
    if (is_elsewhere) mutgrade_system(mutgrade_sys_exit);
    watch->next_copy = 16 * watch->next_copy + 64;
    copied->start = stack;
    mutgrade_copy_state(watch);
  }
}

/* Puts the registers on the stack, where they are compared with the rest. */
MUTGRADE_COLD void mutgrade_watch_turn(void) {
  __builtin_unwind_init();
  mutgrade_turns = 1023;
  mutgrade_compare(mutgrade_watching);
  __asm__ __volatile__("" ::: "memory");  /* No tail call, which would take them off again. */
}

/* Ends the process if it repeats itself, or has far outrun the original in turns and in time. */
MUTGRADE_COLD void mutgrade_count_lap(void) {
  const int kill = 9, processor_time = 2;
  mutgrade_board* const board = mutgrade_connect();
  const unsigned long long laps = MUTGRADE_ADD(board->laps, 1);
  if (!board->active || (laps <= board->usual_laps && laps % 16)) return;
  long time[2] = {0};
  mutgrade_system(mutgrade_sys_clock, processor_time, (long)time);
  const unsigned long long now = time[0] * 1000000 + time[1] / 1000;
  const int is_unusual = laps > board->usual_laps + 1 || now > 2 * board->usual_microseconds;
  if (laps > board->lap_limit && now > board->microsecond_limit) {
    MUTGRADE_STORE(board->stopped, mutgrade_outruns);
  } else if (is_unusual && now >= MUTGRADE_LOAD(mutgrade_next_try)) {
    /* So the tries add about a fifth to a long run. */
    MUTGRADE_STORE(mutgrade_next_try, 3 * now + 10000);
    const int leads = (long)MUTGRADE_LOAD(board->leader) == mutgrade_getpid();
    if (leads && mutgrade_is_alone()) mutgrade_try_out(now / 8 + 40000);
  }
  if (mutgrade_watching) {
    mutgrade_turns = 1023;
  } else if (MUTGRADE_LOAD(board->stopped)) {
    mutgrade_system(mutgrade_sys_kill, mutgrade_getpid(), kill);
  }
}

MUTGRADE_COLD int mutgrade_lap(void) {
  mutgrade_watching ? mutgrade_watch_turn() : mutgrade_count_lap();
  return 0;
}
#ifdef __cplusplus
}
#endif

#endif
#endif
