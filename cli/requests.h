#pragma once

#include "cli/arguments.h"
#include "workflows/input/table/table.h"
#include "workflows/simulate.h"

namespace wavesim::cli {

workflows::Overrides overrides_of(const Arguments& arguments);
workflows::InputRequest input_request(const Arguments& arguments, const std::string& path);
workflows::SimulateOptions simulate_options(const Arguments& arguments);
workflows::TableRequest table_request(const Arguments& arguments, const std::string& path);

}  // namespace wavesim::cli
