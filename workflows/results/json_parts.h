// What the JSON of several results has in common. Only the sources of this folder use it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "support/json.h"
#include "workflows/input/table/table.h"

namespace wavesim::workflows {

/// The text of a result: the format's `version`, then the members of `object`.
std::string result_text(const Json& object);

Json or_null(std::optional<double> value);
/// Turns a share of 1 into a percentage.
Json percent_or_null(std::optional<double> share);

/// An object whose `devices` lists the devices that the rows run on, and whose `device` is the name of the
/// device if there is only one.
Json row_devices_json(std::span<const Case> rows);
/// The name of the row's device, or null if it has none.
Json row_device_json(const Case& entry);
/// Adds why a row has no result, as `skipped` or as `error`.
void add_row_fault(Json& json, const timings::Timing& row);

}  // namespace wavesim::workflows
