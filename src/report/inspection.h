/* The views of doctor, stacks and verify, each in a file of its name. */
#pragma once

#include "doctor/doctor.h"
#include "render/formats.h"
#include "run/verification.h"

void report_doctor(struct document *document, const struct examination *examination);
json_t *report_doctor_json(const struct examination *examination);

/* `program` is this program as the user calls it. */
void report_stacks(struct document *document, const struct inventory *inventory, const char *program);

void report_verify(struct document *document, const struct verification *verification);
