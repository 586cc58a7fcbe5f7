#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace wavesim {

/// The user's input is wrong. The message reads "file:line: cause; remedy", as far as those are known.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A program, library or GPU that the command needs is missing or unusable.
struct ToolError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `action`, and puts `place` in front of any InputError's message.
template <typename Action>
decltype(auto) at_place(const std::string& place, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const InputError& error) {
    fail("{}: {}", place, error.what());
  }
}

}  // namespace wavesim
