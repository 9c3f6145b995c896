/* The process starter: PID 1 of a pinned container, in any image. Built static, so it needs no libc there.
 *
 *   starter [--timeout SECONDS] [--on-timeout fail|pin] [--log FILE] [--post-start CONTAINER]
 *           [--process CPUS|shared ARGC ARGV...]... -- [COMMAND...]
 *   starter --install FILE
 *
 * COMMAND runs when there is no --process. The CPUs come from CPU_POOLS, EXCLUSIVE_CPUS and SHARED_CPUS.
 * Under the name hwadmit-probe it is the readiness probe of GPU pods, so that one small file serves both.
 */
#ifndef STARTER_H
#define STARTER_H

#define _GNU_SOURCE
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

enum { MAX_CPUS = 8192, CPUS_TEXT = 5 * MAX_CPUS };
enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL = 128 };

struct cpus {
    cpu_set_t parts[MAX_CPUS / CPU_SETSIZE];
};

struct process {
    char **argv;
    long exclusive; /* how many exclusive CPUs; 0 for all the shared ones */
    struct cpus cpus;
};

struct plan {
    long timeout;
    bool pin_on_timeout;
    bool whole_container; /* one process, the container's own command, on all its CPUs */
    const char *log;
    const char *post_start; /* a container whose hook holds the cpusetter up, if any */
    struct process *processes;
    size_t count;
    struct cpus expected;
};

/* cpus.c */
bool cpus_parse(const char *text, struct cpus *out);
const char *cpus_text(const struct cpus *cpus, char out[CPUS_TEXT]);
bool cpus_has(const struct cpus *cpus, size_t cpu);
void cpus_add(struct cpus *cpus, size_t cpu);
bool cpus_within(const struct cpus *inner, const struct cpus *outer);
bool cpus_pin(const struct cpus *cpus);
bool cpus_of_cpuset(struct cpus *out);

/* plan.c: these return NULL, or what is wrong. */
const char *plan_parse(int argc, char **argv, struct plan *plan);
const char *plan_assign(struct plan *plan, const char *pools, const char *exclusive, const char *shared);
void plan_free(struct plan *plan);

/* probe.c */
int probe(int argc, char **argv);

/* report.c */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void explain_exit(const struct plan *plan, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* run.c */
int run(const struct plan *plan);

/* waiting.c */
double now(void);
void hold_stop_signals(void);
int doze(long nanoseconds); /* the stop signal that ended it, or 0 */

#endif
