// The options of the programs that read files, whose content has a say in the scalar type.
#pragma once

#include <initializer_list>
#include <string_view>
#include <warpsolve/scalar.hpp>

#include "io/file_header.hpp"
#include "solver/options/table.hpp"

namespace warpsolve::inputs {

inline constexpr std::string_view precision_help =
    "The working precision (that of binary files; double for text)";

struct Settings : detail::Settings {
  bool precision_was_given = false;

  /// Option::set(), noting whether the precision was given.
  void set(const detail::Option& option, std::string_view text);

  /// The narrowest type that holds all these files' values, unless the precision was given. Text and
  /// integers count as double.
  [[nodiscard]] ScalarType scalar_for(std::initializer_list<const detail::FileHeader*> files) const;
};

/// One of detail::setup_options().
const detail::Option& setup_option(std::string_view name);

constexpr ScalarType scalar_type(bool complex, bool single) {
  if (complex) return single ? ScalarType::complex64 : ScalarType::complex128;
  return single ? ScalarType::float32 : ScalarType::float64;
}

}  // namespace warpsolve::inputs
