#pragma once

#include <string>

#include "cli/arguments.h"
#include "workflows/input/table/table.h"

namespace wavesim::cli {

/// A row's problem, and its kernel shortened to what tells kernels apart at a glance.
std::string problem_label(const workflows::Case& entry);
std::string kernel_label(const workflows::Case& entry);

/// A labelled line for each device that rows run on, with the reason for it.
void print_devices(std::span<const workflows::Case> cases, std::string_view label = "device");
/// The same as "devices", and as "device" the name if there is only one.
Json devices_json(std::span<const workflows::Case> cases);
/// The name of the row's device; null if it has none.
Json device_json(const workflows::Case& entry);

/// Says on stderr why each failed row failed, and for which reasons how many were skipped. Returns the
/// number that failed.
int print_row_faults(const workflows::Cases& cases, const std::string& path);

/// `simulate` on a file of timings.
int simulate_rows(const Arguments& arguments);

}  // namespace wavesim::cli
