#include "apps/service/target.hpp"

#include <algorithm>
#include <charconv>

#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::service {
namespace {

/// Removes the text up to the separator, and that too.
std::string_view take_until(char separator, std::string_view& text) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

/// Boost has this only from 1.81.
std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t k = 0; k < text.size(); ++k) {
    auto byte = static_cast<unsigned char>(text[k]);
    if (byte == '%') {
      const char* const digits = text.data() + k + 1;
      if (k + 2 >= text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
        detail::refuse("the URL has a broken escape in {}", detail::excerpt(text));
      }
      k += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

}  // namespace

Target::Target(std::string_view text) {
  std::string_view path = take_until('?', text);
  if (!path.starts_with('/')) detail::refuse("the path {} does not start with '/'", detail::excerpt(path));
  for (path.remove_prefix(1); !path.empty();) segments.push_back(percent_decoded(take_until('/', path)));
  while (!text.empty()) {
    std::string_view pair = take_until('&', text);
    if (pair.empty()) continue;
    std::string name = percent_decoded(take_until('=', pair));
    std::ranges::replace(name, '_', '-');
    if (!parameters.emplace(name, percent_decoded(pair)).second) {
      detail::refuse("the parameter {} is given twice", detail::excerpt(name));
    }
  }
}

}  // namespace warpsolve::service
