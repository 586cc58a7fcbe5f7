#pragma once

#include <map>
#include <string>
#include <string_view>

namespace wavesim::kernels::hip {

using Blanks = std::map<std::string, std::string, std::less<>>;

/// One of this folder's embedded files, with each @key@ replaced.
std::string fill_template(std::string_view file, const Blanks& blanks = {});

/// A C++ string literal that holds any text.
std::string literal(std::string_view text);

}  // namespace wavesim::kernels::hip
