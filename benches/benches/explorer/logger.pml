/*
 * logger.pin in Promela, made as easy as it can be by hand: there are no carriers, each operation
 * on the queue is one step, a signal wakes any waiter, and requests are counted by where they are.
 * A deadlock shows as "assertion violated".
 */
byte items;
byte putting[2] = { N, 0 };     /* before their first line, and second */
byte no_room[2];                   /* awaiting room */
bit idle;                       /* the appender awaits an item */

#define STEPS(i) \
    :: d_step { putting[i] && items == 4 -> putting[i]--; no_room[i]++ } \
    :: d_step { putting[i] && items < 4 -> \
                putting[i]--; putting[1] = putting[1] + 1 - i; items++; idle = 0 }

active proctype all() {
end:
    do
    STEPS(0)
    STEPS(1)
    :: d_step { !idle && !items -> idle = 1 }
    :: atomic { !idle && items -> items--;
                if
                :: no_room[0] -> no_room[0]--; putting[0]++
                :: no_room[1] -> no_room[1]--; putting[1]++
                :: else
                fi }
    :: atomic { timeout && no_room[0] + no_room[1] -> assert(false) }
    od
}
