/*
 * philosophers.pin in Promela, made as easy as it can be by hand: there are no carriers and no
 * queues, and to take the second fork, eat and put both down is one step.
 * A deadlock shows as "invalid end state".
 */
bit fork[N];

#define FIRST  (_pid == N - 1 -> 0 : _pid)
#define SECOND (_pid == N - 1 -> _pid : _pid + 1)

active [N] proctype philosopher() {
    d_step { !fork[FIRST] -> fork[FIRST] = 1 }
    d_step { !fork[SECOND] -> fork[FIRST] = 0 }
}
