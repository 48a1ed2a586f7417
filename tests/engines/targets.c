/* The code that each NVRTC is asked for on each GPU. The lists are what the real ones answer. */
#include "engines/gpu/compiler.h"
#include "stack/api/nvrtc.h"
#include "support.h"

static const int GPUS[] = {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 110, 120, 121};

/* For each of GPUS: machine code as a number, PTX with a p before it, and - for a refusal. */
static const struct row {
    struct api_version version;
    const char *targets; /* "" before 11.2, which cannot be asked */
    const char *wanted;
} ROWS[] = {
    /* clang-format off */
    {{9, 0, 0}, "",
     "p50 p52 p52 p60 p61 p61 p70 p70 p70 p70 p70 p70 p70 p70 p70 p70 p70  p70  p70 p70"},
    {{9, 2, 0}, "",
     "p50 p52 p52 p60 p61 p61 p70 p70 p70 p70 p70 p70 p70 p70 p70 p70 p70  p70  p70 p70"},
    {{10, 2, 0}, "",
     "p50 p52 p52 p60 p61 p61 p70 p70 p75 p75 p75 p75 p75 p75 p75 p75 p75  p75  p75 p75"},
    {{11, 0, 0}, "",
     "p50 p52 p52 p60 p61 p61 p70 p70 p75 p80 p80 p80 p80 p80 p80 p80 p80  p80  p80 p80"},
    {{11, 1, 0}, "",
     " 50  52 p52  60  61 p61  70 p70  75  80  86 p86  86 p86 p86 p86 p86  p86  p86 p86"},
    {{11, 2, 0}, "35 37 50 52 53 60 61 62 70 72 75 80 86",
     " 50  52  53  60  61  62  70  72  75  80  86 p86  86 p86 p86 p86 p86  p86  p86 p86"},
    {{11, 7, 0}, "35 37 50 52 53 60 61 62 70 72 75 80 86 87",
     " 50  52  53  60  61  62  70  72  75  80  86  87  86 p86 p86 p86 p86  p86  p86 p86"},
    {{11, 8, 0}, "35 37 50 52 53 60 61 62 70 72 75 80 86 87 89 90",
     " 50  52  53  60  61  62  70  72  75  80  86  87  89  90 p90 p90 p90  p90  p90 p90"},
    {{12, 4, 0}, "50 52 53 60 61 62 70 72 75 80 86 87 89 90",
     " 50  52  53  60  61  62  70  72  75  80  86  87  89  90 p90 p90 p90  p90  p90 p90"},
    {{12, 8, 0}, "50 52 53 60 61 62 70 72 75 80 86 87 89 90 100 101 120",
     " 50  52  53  60  61  62  70  72  75  80  86  87  89  90 100 101 100  p100 120 120"},
    {{12, 9, 0}, "50 52 53 60 61 62 70 72 75 80 86 87 89 90 100 101 103 120 121",
     " 50  52  53  60  61  62  70  72  75  80  86  87  89  90 100 101 103  p103 120 121"},
    {{13, 0, 0}, "75 80 86 87 88 89 90 100 103 110 120 121",
     "  -   -   -   -   -   -   -   -  75  80  86  87  89  90 100 p100 103 110  120 121"},
    /* clang-format on */
};

static struct strings targets;

static unsigned count_targets(int *count)
{
    *count = targets.count;
    return 0;
}

static unsigned list_targets(int *list)
{
    long long number;

    for (int i = 0; i < targets.count; i++) {
        assert_true(text_to_integer(targets.items[i], &number));
        list[i] = (int)number;
    }
    return 0;
}

static unsigned get_cubin(struct _nvrtcProgram *program, char *code)
{
    (void)program;
    *code = '\0';
    return 0;
}

static const char *choose_for_all(const struct row *row)
{
    struct text chosen = text_new(&scratch);
    struct compiler_target target;

    targets = text_split(&scratch, row->targets, " ");
    nvrtc = (struct nvrtc_api){
        .version = row->version,
        .nvrtcGetNumSupportedArchs = count_targets,
        .nvrtcGetSupportedArchs = targets.count ? list_targets : NULL,
        .nvrtcGetCUBIN = api_is_older(row->version, (struct api_version){11, 1, 0}) ? NULL : get_cubin,
    };
    FOR_EACH_OF (gpu, GPUS, COUNT_OF(GPUS)) {
        if (compiler_choose_target(*gpu, &target) == STATUS_OK)
            text_add_item(&chosen, " ", "%s%d", target.native ? "" : "p", target.capability);
        else
            text_add_item(&chosen, " ", "-");
    }
    return chosen.bytes;
}

static void each_pair_gets_code_that_loads(void **state)
{
    (void)state;
    FOR_EACH_OF (row, ROWS, COUNT_OF(ROWS))
        assert_string_equal(choose_for_all(row), strings_join(&scratch, text_split(&scratch, row->wanted, " "), " "));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_pair_gets_code_that_loads)};

    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
