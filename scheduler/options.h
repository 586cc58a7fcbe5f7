#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/json.h"

namespace wavesim::scheduler {

enum class Policy : std::uint8_t { sia0, sia1, sia2, sia3, list, pingpong, search };

std::string_view name(Policy policy);

/// A config's `schedule` object.
struct Options {
  Policy policy = Policy::list;  ///< the default is the best that needs no search

  /// These three are for sia3, where an absent one follows Tensile's rules.
  std::optional<double> global_reads_per_mfma;
  std::optional<double> local_writes_per_mfma;
  std::optional<bool> split_local_writes;

  /// These two are for search.
  std::int64_t seed = 1;
  std::optional<std::int64_t> evaluations;

  /// An order takes the place of a policy. It lists one steady pass, as names of operations, "barrier" and
  /// "priority.N".
  std::vector<std::string> order;
  bool staggered = false;    ///< with `order`: half the waves run one barrier behind the others
  int alignment = 0;         ///< with `order`: the loop starts this many bytes past a fetch block's start
  bool early_waits = false;  ///< with `order`: a write's or barrier's wait may go one MFMA sooner

  bool operator==(const Options&) const = default;
};

/// Throws InputError.
Options read_options(JsonReader reader);
Json to_json(const Options& options);

}  // namespace wavesim::scheduler
