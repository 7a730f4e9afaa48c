/* decoder/cli/run/environment.h: the variables that make a program record itself. */
#pragma once

#include "decoder/cli/option.h"

/* A flag for each row of the table of settings. Each sets its variable as it is parsed. */
const struct hs_option *hs_setting_options(void);

/* Was --output given, rather than inherited as a variable? */
bool hs_output_flag_given(void);

/* Puts the library first in LD_PRELOAD and starts a new run, by whose id its traces are known. */
bool hs_environment_prepare(uint64_t *run_id, struct hs_error *err);

uint64_t hs_new_run_id(void);

void hs_set_variable(const char *name, const char *value);
