#pragma once

#include "cli/arguments.h"

namespace wavesim::cli {

// Each runs one workflow, prints its result and returns the exit status.
int run_simulate(const Arguments& arguments);
int run_check(const Arguments& arguments);
int run_schedule(const Arguments& arguments);
int run_tune(const Arguments& arguments);
int run_view(const Arguments& arguments);
int run_emit(const Arguments& arguments);
int run_measure(const Arguments& arguments);
int run_compare(const Arguments& arguments);
int run_compare_trace(const Arguments& arguments);
int run_calibrate(const Arguments& arguments);
int run_devices(const Arguments& arguments);

}  // namespace wavesim::cli
