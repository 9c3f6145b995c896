/* Sets of CPUs. */
#include "starter.h"

#include <stdio.h>
#include <string.h>

bool cpus_has(const struct cpus *cpus, size_t cpu) { return CPU_ISSET_S(cpu, sizeof *cpus, cpus->parts); }

void cpus_add(struct cpus *cpus, size_t cpu) { CPU_SET_S(cpu, sizeof *cpus, cpus->parts); }

bool cpus_within(const struct cpus *inner, const struct cpus *outer) {
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
        if (cpus_has(inner, cpu) && !cpus_has(outer, cpu)) return false;
    return true;
}

static bool read_id(const char **text, size_t *id) {
    *text += **text == '+';
    const char *start = *text;
    for (*id = 0; **text >= '0' && **text <= '9'; ++*text) {
        *id = *id * 10 + (size_t)(**text - '0');
        if (*id >= MAX_CPUS) return false;
    }
    return *text != start;
}

/* A list such as 4-6,9. The empty list is refused: no pool container has one. */
bool cpus_parse(const char *text, struct cpus *out) {
    memset(out, 0, sizeof *out);
    if (!text) return false;
    do {
        size_t first, last;
        if (!read_id(&text, &first)) return false;
        last = first;
        if (*text == '-' && (text++, !read_id(&text, &last) || last < first)) return false;
        while (first <= last) cpus_add(out, first++);
    } while (*text++ == ',');
    return text[-1] == '\0';
}

const char *cpus_text(const struct cpus *cpus, char out[CPUS_TEXT]) {
    char *end = out;
    *end = '\0';
    for (size_t first = 0; first < MAX_CPUS; first++) {
        if (!cpus_has(cpus, first)) continue;
        size_t last = first;
        while (last + 1 < MAX_CPUS && cpus_has(cpus, last + 1)) last++;
        end += snprintf(end, (size_t)(out + CPUS_TEXT - end), "%s%zu", end == out ? "" : ",", first);
        if (last > first) end += snprintf(end, (size_t)(out + CPUS_TEXT - end), "-%zu", last);
        first = last;
    }
    return out;
}

bool cpus_pin(const struct cpus *cpus) { return sched_setaffinity(0, sizeof *cpus, cpus->parts) == 0; }

/* Ask for every CPU and see which the kernel grants. That reads no cgroup path, so v1 and v2 are alike. */
bool cpus_of_cpuset(struct cpus *out) {
    memset(out, 0xff, sizeof *out);
    return cpus_pin(out) && sched_getaffinity(0, sizeof *out, out->parts) == 0;
}
