// Reads and writes the `problem` and `kernel` of a config. The readers throw InputError.
#pragma once

#include <string>
#include <string_view>

#include "kernels/problem.h"
#include "kernels/request.h"
#include "support/json.h"

namespace wavesim::kernels {

/// Reads a config's `problem`. If its operation is that of `implied`, it takes its defaults from there.
Problem read_problem(JsonReader reader, const Problem& implied = {});
Json to_json(const Problem& problem);

/// Reads a config's `kernel`, as the problem's family takes it.
KernelRequest read_request(const JsonReader& reader, const Problem& problem);
/// An empty request is null.
Json to_json(const KernelRequest& request);
/// Writes the request as JSON on one line.
std::string json_text(const KernelRequest& request);

// The families read their keys with these.

isa::DataType read_data_type(const JsonReader& reader);
/// Reads a size that must be given, and must fit 31 bits.
std::int64_t read_size(JsonReader& reader, std::string_view key, std::int64_t least = 0);
std::int64_t read_size_or(JsonReader& reader, std::string_view key, std::int64_t usual,
                          std::int64_t least = 0);
/// Reads a count of bytes or elements in memory, which may exceed 32 bits.
std::int64_t read_span(const JsonReader& reader);
/// Refuses anything but an empty object.
KernelRequest read_no_options(const JsonReader& reader, std::string_view op);

}  // namespace wavesim::kernels
