/* Waiting as PID 1, which gets no default signal handling and would sit out the pod's whole grace period. */
#include "starter.h"

#include <signal.h>
#include <time.h>

static sigset_t stop;

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void hold_stop_signals(void) {
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGQUIT);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

int doze(long nanoseconds) {
    int number = sigtimedwait(&stop, NULL, &(struct timespec){.tv_nsec = nanoseconds});
    return number > 0 ? number : 0;
}
