#include "cli/printing.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <memory>
#include <mutex>
#include <set>
#include <system_error>
#include <utility>

#include "support/text.h"

namespace wavesim::cli {

workflows::Progress progress_printer() {
  using Clock = std::chrono::steady_clock;
  return [last = std::make_shared<Clock::time_point>(Clock::now())](std::string_view line) {
    if (Clock::now() - *last < std::chrono::seconds(1)) return;
    *last = Clock::now();
    fmt::print(stderr, "{}\n", line);
  };
}

void print_error(std::string_view message) { fmt::print(stderr, "wavesim: {}\n", message); }

void print_warning(std::string_view warning) { fmt::print(stderr, "wavesim: warning: {}\n", warning); }

void print_warning_once(const std::string& warning) {
  static std::mutex mutex;
  static std::set<std::string> printed;
  const std::scoped_lock lock(mutex);
  if (printed.insert(warning).second) print_warning(warning);
}

void print_warnings(std::span<const std::string> warnings) { std::ranges::for_each(warnings, print_warning); }

void flush_results() {
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category());
}

void print_json(std::string_view text) { fmt::print("{}\n", text); }

void print_field(std::string_view label, std::string_view text) {
  constexpr std::size_t kLabelWidth = 11;
  constexpr std::size_t kTextWidth = 99;
  if (label.size() >= kLabelWidth) fmt::print("{}\n", std::exchange(label, ""));
  while (text.size() > kTextWidth && text.rfind(' ', kTextWidth) != std::string_view::npos) {
    const std::size_t space = text.rfind(' ', kTextWidth);
    fmt::print("{:{}}{}\n", std::exchange(label, ""), kLabelWidth, text.substr(0, space));
    text.remove_prefix(space + 1);
  }
  fmt::print("{:{}}{}\n", label, kLabelWidth, text);
}

void print_fields(std::string_view label, std::span<const std::string> texts) {
  for (const std::string& text : texts) print_field(label, text);
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string signed_percent(double share) { return fmt::format("{:+.1f}%", 100 * share); }

std::string whole(double value) {
  std::string digits = fmt::format("{:.0f}", std::abs(value));
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(digits.begin() + at, ',');
  return value <= -0.5 ? "-" + digits : digits;
}

std::string counted(double count, std::string_view noun) {
  const std::string number = whole(count);
  return fmt::format("{} {}{}", number, noun, number == "1" ? "" : "s");
}

std::string short_number(double value) {
  const double size = std::abs(value);
  return size >= 1000 ? whole(value) : fmt::format("{:.{}f}", value, size >= 10 ? 1 : 2);
}

std::string clipped(std::string_view text, std::size_t width) {
  std::string result =
      text.size() > width ? std::string(text.substr(0, width - 3)) + "..." : std::string(text);
  std::ranges::replace_if(result, [](unsigned char letter) { return letter < ' '; }, ' ');
  return result;
}

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    right_.push_back(heading.starts_with('>'));
    if (right_.back()) heading.erase(0, 1);
  }
  rows_.push_back(std::move(headings));
}

void Table::print(int indent) const {
  std::vector<std::size_t> widths(right_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows_) {
    std::string line(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += (right_[i] ? padding + row[i] : row[i] + padding) + "  ";
    }
    if (!trim(line).empty()) fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace wavesim::cli
