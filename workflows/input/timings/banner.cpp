#include "workflows/input/timings/banner.h"

#include <cctype>

#include "support/error.h"
#include "support/text.h"
#include "workflows/input/timings/numerals.h"

namespace wavesim::timings {

namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view word_at(std::string_view text, std::size_t begin) {
  return text.substr(begin, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789", begin) - begin);
}

/// The bench programs list each GPU from a line "Device ID 0 : ...", and may say which they use.
std::string_view entry_in_use(std::string_view text) {
  const double id = number_after(text, "target device id is ").value_or(0);
  const std::size_t begin = text.find(fmt::format("device id {} :", id));
  return begin == kNowhere ? text : text.substr(begin, text.find("device id ", begin + 1) - begin);
}

/// A target that ends a longer name, such as a kernel's or a file's, counts only if `in_names` is set.
std::string_view target_in(std::string_view text, bool in_names) {
  for (std::size_t at = text.find("gfx"); at != kNowhere; at = text.find("gfx", at + 1)) {
    const std::string_view word = word_at(text, at);
    const bool in_name = at > 0 && (text[at - 1] == '_' || text[at - 1] == '-');
    if (word.size() > 3 && std::isdigit(word[3]) != 0 && (in_names || !in_name)) return word;
  }
  return {};
}

std::string_view model_in(std::string_view text) {
  constexpr std::string_view kBrand = "instinct ";
  const std::size_t found = text.find("instinct mi");
  if (found == kNowhere) return {};
  const std::string_view model = word_at(text, found + kBrand.size());
  // The driver's "MI250X/MI250" is either of two models, which only their compute units tell apart.
  return model == "mi250" || text.find("/mi250") != kNowhere || text.find("/ mi250") != kNowhere ? "gfx90a"
                                                                                                 : model;
}

}  // namespace

void Banner::update(std::string_view prose) {
  const std::string lower = to_lower(prose);
  const std::string_view entry = entry_in_use(lower);
  std::string_view named = model_in(entry);
  if (named.empty()) named = target_in(entry, device.empty());
  if (named.empty()) return;
  device = named;
  gpu = {.peak_mhz = number_after(entry, "max. sclk ")};
  if (gpu.peak_mhz) gpu.memory_gb = number_after(entry, "with ");
}

}  // namespace wavesim::timings
