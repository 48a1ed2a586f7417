#include "render/junit.h"

static void add_case(struct text *out, const char *suite, const struct junit_case *test)
{
    static const char *const elements[] = {
        [JUNIT_FAILURE] = "failure", [JUNIT_ERROR] = "error", [JUNIT_SKIPPED] = "skipped"};
    const char *message = document_escape(out->arena, test->message, " ");
    const char *details = document_escape(out->arena, test->details, "\n");

    text_add(out, "    <testcase classname=\"%s\" name=\"%s\">\n", suite, document_escape(out->arena, test->name, " "));
    if (test->result == JUNIT_PASSED)
        text_add(out, "      <system-out>%s\n%s</system-out>\n", message, details);
    else
        text_add(out, "      <%s message=\"%s\">%s</%s>\n", elements[test->result], message, details,
                 elements[test->result]);
    text_add(out, "    </testcase>\n");
}

char *junit_render(struct arena *arena, const char *suite, struct junit_cases cases)
{
    struct text out = text_new(arena);
    int counts[JUNIT_RESULTS] = {0};

    FOR_EACH (test, cases)
        counts[test->result]++;

    suite = document_escape(arena, suite, " ");
    text_add(&out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    text_add(&out, "  <testsuite name=\"%s\" tests=\"%d\" failures=\"%d\" errors=\"%d\" skipped=\"%d\">\n", suite,
             cases.count, counts[JUNIT_FAILURE], counts[JUNIT_ERROR], counts[JUNIT_SKIPPED]);
    FOR_EACH (test, cases)
        add_case(&out, suite, test);
    text_add(&out, "  </testsuite>\n</testsuites>\n");
    return out.bytes;
}
