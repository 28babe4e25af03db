#include "apps/cli/console.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <warpsolve/error.hpp>

namespace warpsolve::cli {
namespace {

bool silent = false;

}  // namespace

void silence_console() { silent = true; }

void print_result(std::string_view text) {
  if (silent) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(ErrorKind::disk,
                "cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void print_aside(std::string_view text) noexcept {
  if (!silent) std::fwrite(text.data(), 1, text.size(), stderr);
}

void print_message(std::string_view kind, std::string_view text) noexcept {
  if (silent) return;
  std::fprintf(stderr, "warpsolve: %.*s: %.*s\n", static_cast<int>(kind.size()), kind.data(),
               static_cast<int>(text.size()), text.data());
}

}  // namespace warpsolve::cli
