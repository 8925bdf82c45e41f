/*
 * prodcons.pin in Promela, made as easy as it can be by hand: there are no carriers, each critical
 * section is one step, a signal wakes any waiter, and threads are counted by where they are.
 * A deadlock shows as "assertion violated".
 */
byte count;
byte putting[2], taking[2];                                 /* before their first item, and second */
byte no_room[2], no_item[2];                                /* awaiting notFull, and notEmpty */

#define SIGNAL(waiting, ready) if \
    :: waiting[0] -> waiting[0]--; ready[0]++ \
    :: waiting[1] -> waiting[1]--; ready[1]++ \
    :: else fi

#define STEPS(i) \
    :: d_step { putting[i] && count == 2 -> putting[i]--; no_room[i]++ } \
    :: atomic { putting[i] && count < 2 -> \
                putting[i]--; putting[1] = putting[1] + 1 - i; count++; SIGNAL(no_item, taking) } \
    :: d_step { taking[i] && count == 0 -> taking[i]--; no_item[i]++ } \
    :: atomic { taking[i] && count > 0 -> \
                taking[i]--; taking[1] = taking[1] + 1 - i; count--; SIGNAL(no_room, putting) }

active proctype all() {
    d_step { putting[0] = N / 2; taking[0] = N / 2 }
end:
    do
    STEPS(0)
    STEPS(1)
    :: atomic { timeout && no_room[0] + no_room[1] + no_item[0] + no_item[1] -> assert(false) }
    od
}
