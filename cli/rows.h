#pragma once

#include <string>

#include "cli/arguments.h"
#include "workflows/input/table/table.h"

namespace wavesim::cli {

/// A row's kernel, shortened to what tells kernels apart at a glance.
std::string kernel_label(const workflows::Case& entry);

/// Prints a labelled line for each device that rows run on, with the reason for it.
void print_devices(std::span<const workflows::Case> cases, std::string_view label = "device");

/// Says on stderr why each failed row failed, and for which reasons how many were skipped. Returns the
/// number that failed.
int print_row_faults(const workflows::Cases& cases, const std::string& path);

/// Runs `simulate` on a file of timings.
int simulate_rows(const Arguments& arguments);

}  // namespace wavesim::cli
