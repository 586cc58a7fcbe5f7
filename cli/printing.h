#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "workflows/progress.h"

namespace wavesim::cli {

/// Prints to stderr, at most once a second and not in the first, so that quick jobs stay quiet.
workflows::Progress progress_printer();

/// Reports a fault that does not end the command, such as a failed row.
void print_error(std::string_view message);
void print_warning(std::string_view warning);
/// Prints nothing if this function has had the same warning before. Serves any thread.
void print_warning_once(const std::string& warning);
void print_warnings(std::span<const std::string> warnings);

/// Throws std::system_error if stdout has not taken all that was printed.
void flush_results();

/// Prints one of the texts of workflows/results/results.h to stdout.
void print_json(std::string_view text);

/// Prints a labelled line. Long text wraps under itself.
void print_field(std::string_view label, std::string_view text);
void print_fields(std::string_view label, std::span<const std::string> texts);

/// A share of 1 as "12.3%", and an error as "+12.3%".
std::string percent(double share);
std::string signed_percent(double share);
/// Rounded to a whole number, with commas between thousands.
std::string whole(double value);
/// "1 wave", "2,048 waves".
std::string counted(double count, std::string_view noun);
/// Prints as many decimals as give three or four significant digits.
std::string short_number(double value);
/// Cut to `width` characters, with "..." at the end if it was longer. Control characters become spaces.
std::string clipped(std::string_view text, std::size_t width);

/// Columns as wide as their contents. Headings that start with '>' mark columns aligned to the right.
class Table {
 public:
  explicit Table(std::vector<std::string> headings);

  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  void print(int indent = 0) const;

 private:
  std::vector<bool> right_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace wavesim::cli
