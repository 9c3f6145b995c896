/* From the command line and the device plugin's variables to a CPU set for each process. */
#include "starter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool read_number(const char *text, long *out) {
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 18 || text[digits]) return false;
    *out = strtol(text, NULL, 10);
    return true;
}

static const char *add_process(struct plan *plan, char **argv, size_t argc, long exclusive) {
    struct process *grown = realloc(plan->processes, (plan->count + 1) * sizeof *grown);
    if (!grown) return "out of memory";
    plan->processes = grown;
    char **copy = calloc(argc + 1, sizeof *copy);
    if (!copy) return "out of memory";
    memcpy(copy, argv, argc * sizeof *copy);
    grown[plan->count++] = (struct process){.argv = copy, .exclusive = exclusive};
    return NULL;
}

const char *plan_parse(int argc, char **argv, struct plan *plan) {
    *plan = (struct plan){.timeout = 30, .log = "/dev/termination-log"};
    int at = 1;
    while (at < argc && strcmp(argv[at], "--") != 0) {
        if (at + 1 >= argc) return "an option has no value";
        const char *option = argv[at], *value = argv[at + 1];
        at += 2;
        if (strcmp(option, "--timeout") == 0) {
            if (!read_number(value, &plan->timeout)) return "--timeout takes whole seconds";
        } else if (strcmp(option, "--on-timeout") == 0) {
            plan->pin_on_timeout = strcmp(value, "pin") == 0;
            if (!plan->pin_on_timeout && strcmp(value, "fail") != 0) return "--on-timeout takes fail or pin";
        } else if (strcmp(option, "--log") == 0) {
            plan->log = value;
        } else if (strcmp(option, "--post-start") == 0) {
            plan->post_start = value;
        } else if (strcmp(option, "--process") == 0) {
            long exclusive = 0, words;
            if (strcmp(value, "shared") != 0 && (!read_number(value, &exclusive) || exclusive == 0))
                return "--process takes a number of CPUs, or shared";
            if (at >= argc || !read_number(argv[at++], &words) || words == 0 || words > argc - at)
                return "--process has fewer words than it says";
            const char *problem = add_process(plan, argv + at, (size_t)words, exclusive);
            if (problem) return problem;
            at += (int)words;
        } else {
            return "unknown option";
        }
    }
    if (plan->count) return NULL; /* what follows is the container's own args, which the annotation replaces */
    if (at + 1 >= argc) return "there is nothing to run";
    plan->whole_container = true;
    return add_process(plan, argv + at + 1, (size_t)(argc - at - 1), 0);
}

/* Every count is checked here, before anything starts. */
const char *plan_assign(struct plan *plan, const char *pools, const char *exclusive_text, const char *shared_text) {
    static char problem[256];
    bool has_exclusive = pools && strstr(pools, "exclusive"), has_shared = pools && strstr(pools, "shared");
    struct cpus exclusive = {0}, shared = {0};
    if (!has_exclusive && !has_shared) return "CPU_POOLS names no pool; was this pod mutated by hwadmit?";
    if (has_exclusive && !cpus_parse(exclusive_text, &exclusive))
        return "EXCLUSIVE_CPUS is not set, or is no CPU list; CPU-Pooler's device plugin should have set it";
    if (has_shared && !cpus_parse(shared_text, &shared))
        return "SHARED_CPUS is not set, or is no CPU list; CPU-Pooler's device plugin should have set it";
    CPU_OR_S(sizeof shared, plan->expected.parts, exclusive.parts, shared.parts);

    size_t next = 0;
    for (size_t n = 0; n < plan->count; n++) {
        struct process *process = &plan->processes[n];
        if (!process->exclusive) {
            if (!plan->whole_container && !has_shared) return "a process is shared, but the container has no shared pool";
            process->cpus = plan->whole_container ? plan->expected : shared;
        }
        for (long needed = process->exclusive; needed > 0; needed--) {
            while (next < MAX_CPUS && !cpus_has(&exclusive, next)) next++;
            if (next == MAX_CPUS) {
                snprintf(problem, sizeof problem,
                         "the container has %d exclusive CPUs, too few for %.80s and the processes before it; "
                         "only a multiThreaded pool gives two for each one requested",
                         CPU_COUNT_S(sizeof exclusive, exclusive.parts), process->argv[0]);
                return problem;
            }
            cpus_add(&process->cpus, next++);
        }
    }
    return NULL;
}

void plan_free(struct plan *plan) {
    for (size_t n = 0; n < plan->count; n++) free(plan->processes[n].argv);
    free(plan->processes);
}
