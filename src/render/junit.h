/* JUnit's XML, as CI servers read it. */
#pragma once

#include "render/document.h"

enum junit_result { JUNIT_PASSED, JUNIT_FAILURE, JUNIT_ERROR, JUNIT_SKIPPED, JUNIT_RESULTS };

struct junit_case {
    const char *name;
    enum junit_result result;
    const char *message; /* one line */
    const char *details;
};

struct junit_cases LIST_OF(struct junit_case);

char *junit_render(struct arena *arena, const char *suite, struct junit_cases cases);
