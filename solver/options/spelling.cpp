#include "solver/options/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace warpsolve::detail {
namespace {

std::string identifier(std::string_view name) {
  std::string text(name);
  std::ranges::replace(text, '-', '_');
  return text;
}

std::string as_member(std::string_view name, std::string_view value, bool is_word) {
  const std::string member = name == "tol" ? "tolerance" : identifier(name);
  if (value.empty()) return "." + member;
  if (!is_word) return fmt::format(".{} = {}", member, value);
  const char* type = name == "method" ? "Method" : name == "solution" ? "SolutionKind" : "Preconditioner";
  return fmt::format(".{} = {}::{}", member, type, value == "auto" ? "automatic" : identifier(value));
}

}  // namespace

std::string spell(Spelling spelling, std::string_view name, std::string_view value) {
  const bool is_word = !value.empty() && std::isalpha(static_cast<unsigned char>(value.front())) != 0;
  switch (spelling) {
    case Spelling::member:
      return as_member(name, value, is_word);
    case Spelling::flag:
      return fmt::format("--{}{}{}", name, value.empty() ? "" : " ", value);
    case Spelling::keyword:
      if (value.empty()) return identifier(name);
      return is_word ? fmt::format("{}=\"{}\"", identifier(name), value)
                     : fmt::format("{}={}", identifier(name), value);
    case Spelling::name:
      break;
  }
  return fmt::format("{}{}{}", name, value.empty() ? "" : "=", value);
}

}  // namespace warpsolve::detail
