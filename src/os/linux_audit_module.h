/* How linux_audit.c instructs its module. */
#pragma once

#define AUDIT_FILES_VARIABLE "BENCH_AUDIT_FILES" /* the paths to load, with colons between */
#define AUDIT_LOG_VARIABLE "BENCH_AUDIT_LOG"     /* the file that gets a line for each library that is loaded */
