#pragma once

#include <string_view>

namespace warpsolve::cli {

/// Nothing is printed after this. Over MPI, the first rank speaks for all.
void silence_console();

/// Throws Error if standard output does not take it all.
void print_result(std::string_view text);

/// To standard error, where a failure has nowhere to be reported.
void print_aside(std::string_view text) noexcept;

/// "warpsolve: KIND: TEXT" on standard error.
void print_message(std::string_view kind, std::string_view text) noexcept;

}  // namespace warpsolve::cli
