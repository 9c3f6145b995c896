/* Lines of the input are the three pool variables, then the starter's arguments. */
#include "starter.h"

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char text[CPUS_TEXT];
    char *copy = strndup((const char *)data, size), *rest = copy, *words[64];
    int count = 0;
    while (rest && count < 64) words[count++] = strsep(&rest, "\n");
    struct cpus parsed, again;
    if (cpus_parse(words[0], &parsed))
        assert(cpus_parse(cpus_text(&parsed, text), &again) && memcmp(&parsed, &again, sizeof parsed) == 0);
    struct plan plan = {0};
    if (count > 3 && !plan_parse(count - 2, words + 2, &plan) && !plan_assign(&plan, words[2], words[0], words[1]))
        for (size_t n = 0; n < plan.count; n++) {
            const struct process *process = &plan.processes[n];
            int cpus = CPU_COUNT_S(sizeof process->cpus, process->cpus.parts);
            assert(process->argv[0] && cpus > 0 && cpus_within(&process->cpus, &plan.expected));
            assert(!process->exclusive || cpus == process->exclusive);
        }
    plan_free(&plan);
    free(copy);
    return 0;
}
