#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace wavesim {

/// The user's input is wrong. The message reads "file:line: cause; remedy", as far as those are known.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;

  /// Throws an error with another message. A kind that callers catch by its type overrides this to keep it.
  [[noreturn]] virtual void throw_as(const std::string& message) const { throw InputError(message); }
};

/// A program, library or GPU that the command needs is missing or unusable.
struct ToolError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

/// Throws an error of the same kind as `error`, with a new message.
template <typename... Args>
[[noreturn]] void rethrow(const InputError& error, fmt::format_string<Args...> format, Args&&... args) {
  error.throw_as(fmt::format(format, std::forward<Args>(args)...));
  __builtin_unreachable();  // Compilers ignore [[noreturn]] on a virtual call.
}

/// Runs `action`, and puts `place` in front of any InputError's message.
template <typename Action>
decltype(auto) at_place(const std::string& place, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const InputError& error) {
    rethrow(error, "{}: {}", place, error.what());
  }
}

}  // namespace wavesim
