/*
 * The Netflix scenario in Promela, with symmetry applied by hand: it counts the threads of each
 * kind at each place, and queues kinds in place of threads.
 *
 * There are C carriers, C virtual `request` threads, C virtual `background` threads and a platform
 * `flusher`. PIN=1 is jdk21 and PIN=0 is jdk25. The uncontended monitors take no step. A deadlock
 * shows as "assertion violated".
 */
#define N (2 * C + 1)

byte idle = C;              /* carriers with nothing mounted */
bit held;                   /* the ReentrantLock */
bit woken;                  /* the head of its queue has been unparked */
chan waiters = [N] of { byte };

#define REQUEST    0
#define BACKGROUND 1
#define FLUSHER    2
#define virt(k)     (k != FLUSHER)
#define unmounts(k) (k == BACKGROUND || (k == REQUEST && !PIN))

byte fresh[3] = { C, C, 1 };
byte locking[3], holding[3], sleeping[3], unlocking[3], ending[3];
bit retrying;               /* the head of the queue is running */

#define STEPS(k) \
    :: d_step { fresh[k] && idle >= virt(k) -> fresh[k]--; locking[k]++; idle = idle - virt(k) } \
    :: d_step { locking[k] && !held -> locking[k]--; holding[k]++; held = 1 } \
    :: d_step { locking[k] && held -> locking[k]--; waiters ! k; idle = idle + unmounts(k) } \
    :: d_step { woken && !retrying && waiters ? [k] && idle >= unmounts(k) -> \
                retrying = 1; idle = idle - unmounts(k) } \
    :: d_step { retrying && waiters ? [k] && !held -> \
                retrying = 0; woken = 0; waiters ? _; holding[k]++; held = 1 } \
    :: d_step { retrying && waiters ? [k] && held -> \
                retrying = 0; woken = 0; idle = idle + unmounts(k) } \
    :: d_step { holding[k] -> holding[k]--; sleeping[k]++; idle = idle + unmounts(k) } \
    :: d_step { sleeping[k] && idle >= unmounts(k) -> \
                sleeping[k]--; unlocking[k]++; idle = idle - unmounts(k) } \
    :: d_step { unlocking[k] -> unlocking[k]--; ending[k]++; held = 0; woken = (len(waiters) > 0) } \
    :: d_step { ending[k] -> ending[k]--; idle = idle + virt(k) }

active proctype all() {
end:
    do
    STEPS(REQUEST)
    STEPS(BACKGROUND)
    STEPS(FLUSHER)
    :: atomic { timeout && (held || len(waiters) > 0 || idle < C) -> assert(false) }   /* deadlock */
    od
}
